"""What a report is made of, whatever it is shown as."""

import itertools
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

JOINERS = "\u200c\u200d"


class Facts(NamedTuple):
    """Groups of labelled values, side by side."""

    groups: Sequence[Sequence[tuple[str, str]]]
    title: str = ""

    def rows(self) -> Iterator[tuple[tuple[str, str], ...]]:
        return itertools.zip_longest(*self.groups, fillvalue=("", ""))


class TextTable(NamedTuple):
    """A table with a label for each row."""

    labels: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    title: str = ""
    marks: Mapping[str, Sequence[str]] = {}
    """Significance marks to follow the cells of some columns, set so that digits still line up."""
    rule_above: int | None = None
    """The row that starts a footer."""

    def rows(self) -> Iterator[tuple[str, list[tuple[str, str | None]]]]:
        """Each row's label and cells, a cell with its mark or None if its column has none."""
        for i, label in enumerate(self.labels):
            marks = {heading: column[i] for heading, column in self.marks.items()}
            yield label, [(cells[i], marks.get(heading)) for heading, cells in self.columns.items()]


class Notes(NamedTuple):
    """Paragraphs of text."""

    paragraphs: Sequence[str]
    title: str = ""
    code: str = ""
    """A line to follow them, which is to be copied, and so is never broken."""


Section = Facts | TextTable | Notes


def printable(text: str) -> str:
    """Text with line breaks and terminal escapes spelled out."""
    if text.isprintable():
        return text
    return "".join(letter if _is_text(letter) else repr(letter)[1:-1] for letter in text)


def _is_text(letter: str) -> bool:
    """Python would also spell out a no-break space, and the joiners of Persian and Hindi."""
    return letter.isprintable() or unicodedata.category(letter) == "Zs" or letter in JOINERS
