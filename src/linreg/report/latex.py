"""A report as LaTeX that needs no package."""

import re
from collections.abc import Sequence

from linreg.report.document import Facts, Section, TextTable, printable
from linreg.report.tex import escape, with_letters

_THIN_SPACE = r"\,"


def render_latex(title: str, sections: Sequence[Section]) -> str:
    """A report's title and sections as a fragment for the body of a document."""
    blocks = [_bold(title)] if title else []
    for section in sections:
        if section.title:
            blocks.append(_bold(section.title))
        if isinstance(section, Facts):
            rows = [_row([_cell(text) for pair in row for text in pair]) for row in section.rows()]
            blocks.append(_tabular(r"@{\qquad}".join(["lr"] * len(section.groups)), rows))
        elif isinstance(section, TextTable):
            blocks.append(_table(section))
        else:
            blocks += [f"{{\\footnotesize {_escape(text)}\\par}}" for text in section.paragraphs]
            if section.code:
                blocks.append(f"{{\\footnotesize\\ttfamily {_escape(section.code)}\\par}}")
    return with_letters("\n\n".join(f"\\noindent{block}\\smallskip" for block in blocks)) + "\n"


def _escape(text: str) -> str:
    return escape(printable(text))


def _cell(text: str) -> str:
    return re.sub(r"(^|(?<=\de))-(?=\d)", "$-$", _escape(text))


def _bold(text: str) -> str:
    return f"\\textbf{{{_escape(text)}}}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tabular(columns: str, lines: list[str]) -> str:
    return "\n".join([f"\\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])


def _table(table: TextTable) -> str:
    headings = [f"{_escape(name)}{' &' if name in table.marks else ''}" for name in table.columns]
    lines = [r"\hline", _row(["", *headings]), r"\hline"]
    for i, (label, cells) in enumerate(table.rows()):
        if i == table.rule_above:
            lines.append(r"\hline")
        texts = (
            _cell(text) + ("" if mark is None else f" & {mark.replace(' ', _THIN_SPACE)}")
            for text, mark in cells
        )
        lines.append(_row([_escape(label), *texts]))
    columns = "".join("r@{}l" if name in table.marks else "r" for name in table.columns)
    return _tabular(f"l{columns}", [*lines, r"\hline"])
