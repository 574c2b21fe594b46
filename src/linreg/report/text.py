"""A report as plain text, within 80 columns."""

import unicodedata
from collections.abc import Iterator, Sequence

from linreg.report.document import JOINERS, Facts, Section, TextTable, printable

WIDTH = 80
_NARROWEST_LABELS = 10
_NARROWEST_IN_PAPER = 26


def render_text(title: str, sections: Sequence[Section]) -> str:
    """A report's title and sections as lines, with a wide table cut into several."""
    lines = [*wrap(title), "=" * WIDTH] if title else []
    for section in sections:
        lines += wrap(section.title)
        if isinstance(section, Facts):
            lines += _facts(section)
        elif isinstance(section, TextTable):
            lines += _table(section)
        else:
            lines += [line for paragraph in section.paragraphs for line in wrap(paragraph)]
            lines += [f"    {section.code}"] if section.code else []
        lines.append("")
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
        if not unicodedata.combining(letter) and letter not in JOINERS
    )


def _pad(text: str, width: int, *, left: bool) -> str:
    space = " " * (width - _width(text))
    return text + space if left else space + text


def wrap(text: str) -> list[str]:
    """Lines that break at spaces where they can; textwrap would miscount wide letters."""
    lines, rest = [], printable(text)
    while _width(rest[: 2 * WIDTH]) > WIDTH:
        end = next(
            end for end in range(min(len(rest), 2 * WIDTH), 0, -1) if _width(rest[:end]) <= WIDTH
        )
        space = rest.rfind(" ", WIDTH // 4, end + 1)
        end = end if space < 0 else space
        lines.append(rest[:end])
        rest = "  " + rest[end:].lstrip(" ")
    return [*lines, rest] if rest else lines


def _facts(facts: Facts) -> Iterator[str]:
    widths = [max(len(label) + len(value) + 2 for label, value in group) for group in facts.groups]
    spare = WIDTH - sum(widths) - 4 * (len(widths) - 1)
    if spare < 0 and len(widths) > 1:
        for group in facts.groups:
            yield from _facts(Facts([group]))
        return
    widths = [width + min(max(spare, 0) // len(widths), 8) for width in widths]
    for row in facts.rows():
        cells = zip(row, widths, strict=True)
        yield "    ".join(
            label + value.rjust(width - len(label)) for (label, value), width in cells
        )


def _table(table: TextTable) -> Iterator[str]:
    labels = [printable(label) for label in table.labels]
    narrowest = _NARROWEST_IN_PAPER if table.is_centred else _NARROWEST_LABELS
    least = min(max(map(_width, labels), default=0), narrowest)
    chunks: list[list[list[str]]] = [[]]
    for heading, cells in table.columns.items():
        texts = [printable(text) for text in (heading, *cells)]
        width = max(map(_width, texts))
        marks = ["", *table.marks.get(heading, [""] * len(cells))]
        room = max(map(len, marks))
        column = [
            f"  {_pad(text, width, left=False)}{mark:{room or ''}}"
            for text, mark in zip(texts, marks, strict=True)
        ]
        if chunks[-1] and least + sum(_width(c[0]) for c in (*chunks[-1], column)) > WIDTH:
            chunks.append([])
        chunks[-1].append(column)
    for chunk in chunks:
        heading, *rows = ("".join(cells) for cells in zip(*chunk, strict=True))
        room = WIDTH - _width(heading)
        width = min(max(map(_width, labels), default=0), room)
        yield " " * width + heading
        rule = "-" * (width + _width(heading))
        yield rule
        for i, (label, row) in enumerate(zip(labels, rows, strict=True)):
            if i == table.rule_above:
                yield rule
            if _width(label) > room:  # never cut a name: it goes on a line of its own
                yield from wrap(label)
                label = ""
            yield _pad(label, width, left=True) + row
