"""The values of `--set`."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe import SkyloupeError
from skyloupe.core.arguments import (
    arguments_digest,
    format_value,
    parse_value,
    split_arguments,
    without_folders,
)

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda x: st.lists(x, max_size=3) | st.tuples(x, x) | st.dictionaries(st.text(), x, max_size=2),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("-1e-3", -0.001),
        ("TRUE", True),
        ("false", False),
        ("None", None),
        ("[1, 2.5]", [1, 2.5]),
        ("[red,blue]", ["red", "blue"]),
        ("1,2", (1, 2)),
        ('{"a": true}', {"a": True}),
        ("'3'", "3"),
        (r'"C:\new\a.pth"', r"C:\new\a.pth"),
        *((x, x) for x in ("", "007", "vit-b", "cuda:0", "2024-01-02", "1#2", r"C:\x", "exit()")),
        *((x, x) for x in ("...", "µ", "1j", "(a)")),
        ("[" * 5000, "[" * 5000),
    ],
    ids=lambda x: repr(x)[:20],
)
def test_a_value_is_read_as_it_is_meant(text, value):
    assert repr(parse_value(text)) == repr(value)


@given(VALUES)
def test_any_plain_value_reaches_the_tracker_unchanged(value):
    assert repr(parse_value(format_value("x", value))) == repr(value)


def test_paths_and_arrays_are_passed_and_other_objects_refused():
    assert parse_value(format_value("x", [Path("a"), np.float32(0.5), np.arange(2)])) == [
        "a",
        0.5,
        [0, 1],
    ]
    with pytest.raises(SkyloupeError, match="net: this object cannot be passed"):
        format_value("net", object())


def test_lines_are_split_at_the_first_sign():
    assert split_arguments(["max-age = a=b ", "", "n=1", "n=2"]) == {"max_age": "a=b", "n": "2"}
    with pytest.raises(SkyloupeError, match="gain 2: write an argument as NAME=VALUE"):
        split_arguments(["gain 2"])


def test_only_the_values_count_in_the_hash():
    first = arguments_digest({"a": "0.50", "b": "true"})
    assert first == arguments_digest({"b": "True", "a": ".5"})
    assert first != arguments_digest({"a": "0.5", "b": "false"})


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("/home/kim/my nets/a.pth", "a.pth"),
        (r'"C:\Users\kim\a.pth"', "a.pth"),
        (r"\\server\kim\a.pth", "a.pth"),
        ("['/home/kim/a', 2]", "['a', 2]"),
        ("[/home/kim/a,/home/kim/b]", "[a,b]"),
        ("nets/a.pth", "nets/a.pth"),
        ("1/2", "1/2"),
    ],
)
def test_absolute_paths_are_cut_for_storing(text, stored):
    assert without_folders(text) == stored
