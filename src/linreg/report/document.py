"""What a report is made of, whatever it is shown as."""

import itertools
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

JOINERS = "\u200c\u200d"


class Latex(str):
    r"""A label, heading, cell, note or caption that `Report.to_latex` passes on as it is.

    Every other format shows ``text``, or without it the ``source``.

    Examples
    --------
    >>> import linreg as lr
    >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    >>> table = lr.table(fit, labels={"x": lr.Latex(r"$\beta_1$", "Slope")})
    >>> r"$\beta_1$" in table.to_latex(), "Slope" in table.to_text()
    (True, True)
    """

    source: str

    def __new__(cls, source: str, text: str | None = None) -> Self:
        marked = super().__new__(cls, source if text is None else text)
        marked.source = str(source)
        return marked


def as_text(value: object) -> str:
    """``str(value)``, but `Latex` stays marked."""
    return value if isinstance(value, Latex) else str(value)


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
    is_centred: bool = False
    """Whether it is set as in a paper: in centred columns, a mark in its number's cell."""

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
