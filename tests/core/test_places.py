from pathlib import Path

import pytest

from skyloupe.core.places import as_sentence, split_place, with_place, without_place
from skyloupe.core.translation import LANGUAGES, english, set_language, tr

COLON, STOP = "\N{FULLWIDTH COLON}", "\N{IDEOGRAPHIC FULL STOP}"


@pytest.mark.parametrize(("colon", "stop"), [(": ", "."), (COLON, STOP)])
def test_a_message_is_taken_apart_in_either_punctuation(colon, stop):
    message = f"C:/a.png{colon}empty{colon}very{stop}"
    assert split_place(message) == ("C:/a.png", f"empty{colon}very")
    assert without_place("C:/a.png", message) == f"empty{colon}very{stop}"
    assert as_sentence(f"empty{stop}") == as_sentence("empty") == "empty."


def test_a_message_about_another_place_stays_whole():
    assert without_place(Path("a"), "a.png: empty") == "a.png: empty"
    assert split_place("Empty.") == ("", "Empty")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_chinese_colon_in_a_name_does_not_end_the_place(language):
    set_language(language)
    path, cause = f"航次{COLON}一/a.png", tr("the file is empty")
    parts = split_place(with_place(path, cause))
    assert parts == (path, cause)
    assert [english(part) for part in parts] == [path, "the file is empty"]
