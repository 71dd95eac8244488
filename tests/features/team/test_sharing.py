from collections import Counter
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from skyloupe.features.team.sharing import share_out

PEOPLE = "kim", "lee", "max", "pat"


def flights_of(lengths):
    return [[f"{number}/{x}" for x in range(length)] for number, length in enumerate(lengths)]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.integers(1, 4))
def test_shares_are_even_and_cut_few_flights(lengths, count):
    flights = flights_of(lengths)
    plan = share_out(flights, PEOPLE[:count])
    assert sorted(plan) == sorted(x for flight in flights for x in flight)
    loads, even = Counter(name for (name,) in plan.values()), sum(lengths) / count
    assert all(abs(loads[name] - even) <= 1 + even / 5 for name in PEOPLE[:count])
    assert sum(plan[x] != plan[y] for z in flights for x, y in pairwise(z)) < count


def test_flights_stay_whole_and_their_ends_overlap():
    first, second = flights_of([20, 19])
    plan = share_out([first, second], PEOPLE[:2], overlap=0.1)
    assert [plan[x] for x in first] == [("kim",)] * 18 + [("kim", "lee")] * 2
    assert [plan[x] for x in second] == [("lee",)] * 17 + [("lee", "kim")] * 2


def test_nobody_gets_a_sliver_of_a_flight():
    lengths = {"a": 30, "b": 24, "c": 12, "d": 18}
    plan = share_out([[f"{x}{y}" for y in range(n)] for x, n in lengths.items()], ["k", "l", "m"])
    assert {(item[0], *people) for item, people in plan.items()} == {
        ("a", "k"),
        ("b", "l"),
        ("c", "m"),
        ("d", "m"),
    }
