"""Brings each translation's catalogue up to date with the sentences in the source.

A new sentence gets an empty translation. A reworded one keeps its old translation, marked `fuzzy`.
The tests fail until both kinds are translated, and the mark is removed.
"""

from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from skyloupe.core.translation import ENGLISH, LANGUAGES, catalogue_file
from skyloupe.gui.commands.catalogue import COMMANDS

ROOT = Path(__file__).parent.parent
SOURCES = ROOT / "app" / "skyloupe", ROOT / "models"
KEYWORDS = {
    **dict.fromkeys(("tr", "tr_later", "translatable", "ModelError")),
    **dict.fromkeys(("tr_in", "tr_later_in"), ((1, "c"), 2)),
    "tr_n": (1, 2),
}


def marked_sentences() -> Catalog:
    """Every marked sentence, with its files. Line numbers would change with each edit."""
    catalogue = Catalog()
    for source in SOURCES:
        for file, _, sentence, _, context in extract_from_dir(source, keywords=KEYWORDS):
            catalogue.add(sentence, locations=[(file, None)], context=context)
    for command in COMMANDS.values():
        for context, text in command.translatable_texts():
            catalogue.add(text, locations=[("gui/commands/catalogue.py", None)], context=context)
    return catalogue


def update(path: Path, sentences: Catalog) -> int:
    """Returns how many sentences need a translation."""
    with path.open("rb") as file:
        catalogue = read_po(file)
    catalogue.update(sentences, update_creation_date=False)
    with path.open("wb") as file:
        write_po(file, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
    return sum(1 for x in catalogue if x.id and (x.fuzzy or not any(x.string or ())))


def main() -> None:
    sentences = marked_sentences()
    for code in LANGUAGES.keys() - {ENGLISH}:
        path = Path(str(catalogue_file(code)))
        left = update(path, sentences)
        print(f"{path}: {left} of {len(sentences)} sentences need a translation.")


if __name__ == "__main__":
    main()
