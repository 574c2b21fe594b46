"""A report as LaTeX that needs no package, and uses booktabs and graphicx if they are loaded."""

import re
from collections.abc import Sequence

from linreg.report.document import Facts, Latex, Notes, Section, TextTable, printable
from linreg.report.tex import escape, with_letters

_RULES = "".join(rf"\providecommand\{rule}rule{{\hline}}" for rule in ("top", "mid", "bottom"))
# A table that would run off the page is scaled to the text's width, which takes graphicx.
_FITTED = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox"
    r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
)


def render_latex(title: str, sections: Sequence[Section]) -> str:
    """A report's title and sections as a fragment for the body of a document."""
    match sections:
        case [TextTable(is_centred=True) as table, Notes() as notes]:
            body = _for_paper(title, table, notes)
        case _:
            body = _page(title, sections)
    return f"{_RULES}%\n{with_letters(body)}\n"


def _page(title: str, sections: Sequence[Section]) -> str:
    blocks = [_bold(title)] if title else []
    for section in sections:
        if section.title:
            blocks.append(_bold(section.title))
        if isinstance(section, Facts):
            rows = [_row([_cell(text) for pair in row for text in pair]) for row in section.rows()]
            columns = r"@{\qquad}".join(["lr"] * len(section.groups))
            blocks.append(_tabular(columns, rows) + r"\usebox0")
        elif isinstance(section, TextTable):
            blocks.append(_table(section) + r"\usebox0")
        else:
            blocks += [f"{{\\footnotesize {_escape(text)}\\par}}" for text in section.paragraphs]
            if section.code:
                blocks.append(f"{{\\footnotesize\\ttfamily {_escape(section.code)}\\par}}")
    return "\n\n".join(f"\\noindent{block}\\smallskip" for block in blocks)


def _escape(text: str) -> str:
    return text.source if isinstance(text, Latex) else escape(printable(text))


def _cell(text: str) -> str:
    if isinstance(text, Latex):
        return text.source
    return re.sub(r"(^|(?<=[( ])|(?<=\[})|(?<=\de))-(?=\d)", "$-$", _escape(text))


def _bold(text: str) -> str:
    return f"\\textbf{{{_escape(text)}}}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tabular(columns: str, lines: list[str]) -> str:
    """Put the table in box 0, no wider than the text."""
    start, end = f"\\sbox0{{\\begin{{tabular}}{{{columns}}}", r"\end{tabular}}%"
    return "\n".join([start, *lines, end, _FITTED])


def _table(table: TextTable) -> str:
    # Outside a paper's table marks have a column of their own, so that the digits line up.
    apart = [name in table.marks and not table.is_centred for name in table.columns]
    headings = [_escape(name) + " &" * own for name, own in zip(table.columns, apart, strict=True)]
    lines = [r"\toprule", _row(["", *headings]), r"\midrule"]
    for i, (label, cells) in enumerate(table.rows()):
        if i and i == table.rule_above:
            lines.append(r"\midrule")
        texts = (
            _cell(text) + " & " * own + _mark(mark or "")
            for (text, mark), own in zip(cells, apart, strict=True)
        )
        lines.append(_row([_escape(label), *texts]))
    columns = "".join("c" if table.is_centred else "r@{}l" if own else "r" for own in apart)
    return _tabular(f"l{columns}", [*lines, r"\bottomrule"])


def _mark(mark: str) -> str:
    return re.sub(r" ?([*+]+)", r"$^{\1}$", mark)


def _for_paper(caption: str, table: TextTable, notes: Notes) -> str:
    """The table above notes of its own width; with a caption, in a float."""
    paragraphs = [f"{_escape(text)}\\par" for text in notes.paragraphs]
    lines = [
        _table(table),
        r"\begin{minipage}{\wd0}\usebox0\par\smallskip\footnotesize\raggedright",
        *paragraphs,
        r"\end{minipage}",
    ]
    if not caption:
        return "\n".join([r"\noindent\begingroup", *lines, r"\endgroup\par\medskip"])
    start = [r"\begin{table}[htbp]", r"\centering", f"\\caption{{{_escape(caption)}}}\\smallskip"]
    return "\n".join([*start, *lines, r"\end{table}"])
