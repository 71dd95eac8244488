"""Each catalogue has a fitting translation of every marked sentence, and the marks can be read."""

import ast
import re
import runpy
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

from skyloupe.core.translation import ENGLISH, LANGUAGES, catalogue_file

ROOT = Path(__file__).parents[1]
UPDATER = runpy.run_path(str(ROOT / "packaging" / "update_translations.py"))
TRANSLATING = {"tr", "tr_n", "tr_in"}


def forms(text):
    return list(text) if isinstance(text, list | tuple) else [text]


def by_sentence(catalogue):
    return {(x.context, *forms(x.id)): x for x in catalogue if x.id}


def placeholders(text):
    """The fields with their formats, those that are filled in later, and the file patterns."""
    fields = {x[1:] for x in Formatter().parse(text) if x[1] is not None}
    return fields | set(re.findall(r"\{\{[^{}]*\}\}|\*\.\w+", text))


def faults(catalogue, sentences):
    have, needed = by_sentence(catalogue), by_sentence(sentences)
    found = [f"missing: {key[1]}" for key in needed.keys() - have.keys()]
    found += [f"outdated: {key[1]}" for key in have.keys() - needed.keys()]
    for (_, *english), message in have.items():
        translations = forms(message.string)
        if not all(translations):
            found.append(f"missing: {english[0]}")
        elif message.fuzzy:
            found.append(f"outdated: {english[0]}")
        elif any(placeholders(x) != placeholders(english[-1]) for x in translations):
            found.append(f"placeholders differ: {english[0]}")
    return sorted(found)


@pytest.mark.parametrize("code", sorted(LANGUAGES.keys() - {ENGLISH}))
def test_the_catalogue_is_complete_and_up_to_date(code):
    with catalogue_file(code).open("rb") as file:
        catalogue = read_po(file, abort_invalid=True)
    advice = "Run packaging/update_translations.py, and translate what it adds."
    assert faults(catalogue, UPDATER["marked_sentences"]()) == [], advice


def test_each_kind_of_fault_is_found():
    sentences, catalogue = Catalog(), Catalog(locale="zh_CN")
    for text in ("Right {a}", "New", "Empty", "Reworded", "{count:,} of {total}", "Files (*.csv)"):
        sentences.add(text)
    catalogue.add("Right {a}", "{a} 对")
    catalogue.add("Gone", "旧")
    catalogue.add("Empty", "")
    catalogue.add("Reworded", "改", flags=["fuzzy"])
    catalogue.add("{count:,} of {total}", "{count} / {total}")
    catalogue.add("Files (*.csv)", "文件")
    assert faults(catalogue, sentences) == [
        *("missing: Empty", "missing: New", "outdated: Gone", "outdated: Reworded"),
        *("placeholders differ: Files (*.csv)", "placeholders differ: {count:,} of {total}"),
    ]


def test_an_update_keeps_what_is_translated_and_counts_the_rest(tmp_path):
    old, sentences, path = Catalog(locale="zh_CN"), Catalog(), tmp_path / "zh_CN.po"
    for text, translation in (("Same", "同"), ("Open the folder", "打开"), ("Withdrawn", "旧")):
        old.add(text, translation)
    for text in ("Same", "Open a folder", "New", ("{count} mask", "{count} masks")):
        sentences.add(text)
    with path.open("wb") as file:
        write_po(file, old)
    assert UPDATER["update"](path, sentences) == 3
    with path.open("rb") as file:
        left = faults(read_po(file), sentences)
    assert left == ["missing: New", "missing: {count} mask", "outdated: Open a folder"]


def is_mark(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in TRANSLATING


def misused_marks(node, on_import=True):
    """The lines that translate before the language is set, or where Babel cannot read the text."""
    if is_mark(node) and (on_import or any(isinstance(x, ast.JoinedStr) for x in node.args)):
        yield node.lineno
    if isinstance(node, ast.JoinedStr):
        marks = filter(is_mark, ast.walk(node))
        yield from (node.lineno for x in marks if isinstance(x.args[0], ast.Constant))
    for field, value in ast.iter_fields(node):
        runs_later = field == "body" and isinstance(node, ast.FunctionDef | ast.Lambda)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from misused_marks(child, on_import and not runs_later)


def test_no_mark_is_misused():
    sample = "A = tr('a')\ndef f(b=tr('b')):\n    tr('c')\n    tr(f'{b}')\n    f'{tr(\"e\")}'"
    assert list(misused_marks(ast.parse(sample))) == [1, 2, 4, 5]
    files = (ROOT / "app").rglob("*.py")
    assert [(x, line) for x in files for line in misused_marks(ast.parse(x.read_bytes()))] == []
