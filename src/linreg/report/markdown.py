"""A report as Markdown, with the pipe tables of GitHub and Pandoc."""

import re
from collections.abc import Iterable, Sequence

from linreg.report.document import Facts, Section, TextTable, printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|$&#~^@]")
_STARTS_A_LIST = re.compile(r"^(\d*)([-+.)])(?=\s)")


def render_markdown(title: str, sections: Sequence[Section]) -> str:
    """A report's title and sections as paragraphs and pipe tables."""
    blocks = [_bold(title)] if title else []
    for section in sections:
        if section.title:
            blocks.append(_bold(section.title))
        if isinstance(section, Facts):
            rows = ([text for pair in row for text in pair] for row in section.rows())
            count = len(section.groups)
            blocks.append(_table([""] * 2 * count, [":--", "--:"] * count, rows))
        elif isinstance(section, TextTable):
            rows = (
                [label, *(text + (mark or "") for text, mark in cells)]
                for label, cells in section.rows()
            )
            aligns = [":--", *["--:"] * len(section.columns)]
            blocks.append(_table(["", *section.columns], aligns, rows))
        else:
            blocks += [_STARTS_A_LIST.sub(r"\1\\\2", _escape(text)) for text in section.paragraphs]
            blocks += [f"    {section.code}"] if section.code else []
    return "\n\n".join(blocks) + "\n"


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text.strip()))


def _bold(text: str) -> str:
    return f"**{_escape(text)}**"


def _table(headings: list[str], aligns: list[str], rows: Iterable[list[str]]) -> str:
    lines = [map(_escape, headings), aligns, *(map(_escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
