import re
import shutil

import pytest

import skyloupe
from skyloupe import Mask, SkyloupeError, Verifier
from skyloupe.core.translation import english, set_language, tr
from skyloupe.features.datasets.calls import open_source
from skyloupe.features.datasets.export.layout import WRITABLE
from skyloupe.features.datasets.statistics import figures, presentation
from skyloupe.features.datasets.statistics.statistics import describe
from skyloupe.formats.annotations import cvat
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.track_files import read_labels
from skyloupe.media.picture import read_picture
from tests.support import (
    FRAME,
    LEFT_PERSON,
    RIGHT_PERSON,
    block,
    files_in,
    noise_image,
    write_masks,
)

SPECKED = LEFT_PERSON | block(40, 10, 1, 1)


def english_words(text, *names):
    """The words of three letters or more, other than these names."""
    for name in names:
        text = text.replace(str(name), "")
    return re.findall("[a-z]{3,}", text)


@pytest.fixture
def corrected(tmp_path):
    """A published dataset with a speck and an empty file, in which Pat has added a person."""
    root, store = tmp_path / "set", tmp_path / "work"
    for seed, stem in enumerate("abcd"):
        noise_image(root / f"Imgs/{stem}.jpg", seed=seed)
    write_masks(root / "GT", a=SPECKED, b=Mask(), c=RIGHT_PERSON, d=RIGHT_PERSON)
    (root / "Imgs/d.jpg").write_bytes(b"")
    skyloupe.start_correction(root, project=store, annotator="kim")
    pat = Verifier(root, "pat", project=store)
    pat.fix("Imgs/b.jpg", None, RIGHT_PERSON)
    pat.approve("Imgs/b.jpg")
    return root, store


@pytest.mark.parametrize("kind", [x for x in WRITABLE if x is not FormatName.SKYLOUPE])
def test_an_export_is_the_same_in_every_language(corrected, tmp_path, kind):
    (root, store), out, written = corrected, tmp_path / "out", []
    for language in ("en", "zh_CN"):
        set_language(language)
        skyloupe.convert(root, out, kind, project=store)
        written.append(files_in(out))
        assert (out / "changes.html").exists()
        shutil.rmtree(out)
    assert written[0] == written[1]


def test_statistics_are_shown_in_chinese_and_saved_in_english(corrected):
    (root, store), reports = corrected, []
    for language in ("en", "zh_CN"):
        set_language(language)
        result = describe(open_source(root, None, None, store, None))
        reports.append(presentation.statistics_report(result, ["stats", root]))
    assert reports[0] == reports[1]
    tables = presentation.check_table(result), *presentation.tables(result)
    shown = [
        *presentation.remarks(result),
        *(text for x in figures.charts(result) for text in (x.title, x.x_label, x.y_label)),
        *(text for x in tables for text in (x.title, *(column.title for column in x.columns))),
        *(column.text(row) for x in tables for row in x.rows for column in x.columns),
    ]
    assert len(tables[0].rows) == 2
    assert not english_words("\n".join(shown), "Imgs", "jpg", "kim", "person")


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("a.png", b"", read_picture),
        ("a.txt", b"1,2,3,4\n1,2,x,4\n", read_labels),
        ("a.xml", b'<annotations><track><box frame="0"/></track></annotations>', read_labels),
    ],
)
def test_an_error_is_in_chinese_and_keeps_its_english_for_reports(tmp_path, name, content, read):
    (path := tmp_path / name).write_bytes(content)
    messages = []
    for language in ("en", "zh_CN"):
        set_language(language)
        with pytest.raises(SkyloupeError) as raised:
            read(path)
        messages.append(str(raised.value))
    assert not english_words(messages[1], path, "box", "xtl")
    assert english(messages[1]) == messages[0]


def test_what_a_file_leaves_out_is_counted_in_english_and_shown_in_chinese(chinese, tmp_path):
    shape = '<polyline points="1,1;5,5"><attribute>1</attribute></polyline>'
    (path := tmp_path / "a.xml").write_text(
        f'<annotations><image name="a">{shape}</image></annotations>'
    )
    skipped = cvat.read([path]).entries[0].read(FRAME).skipped
    assert skipped == {"polyline shapes": 1, "attributes of objects": 1}
    assert not english_words(" ".join(map(tr, skipped)), "polyline")
    assert [english(tr(x)) for x in skipped] == list(skipped)
