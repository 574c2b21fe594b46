"""A report as HTML. It sets no colour, so it follows a notebook's light or dark theme."""

import html
from collections.abc import Sequence

from linreg.data.subclassing import without_mathjax
from linreg.report.document import Facts, Section, TextTable

_TABLE = (
    '<table style="border-collapse:collapse;margin:0.4em 0 1em;table-layout:auto;'
    'font-variant-numeric:tabular-nums">'
)
_RULE = "1px solid;"


def render_html(title: str, sections: Sequence[Section]) -> str:
    """A report's title and sections as one ``div``."""
    parts = [_heading(title)] if title else []
    for section in sections:
        if section.title:
            parts.append(_heading(section.title))
        if isinstance(section, Facts):
            parts.append(_facts(section))
        elif isinstance(section, TextTable):
            parts.append(_table(section))
        else:
            parts += [f'<p style="margin:0.3em 0">{html.escape(p)}</p>' for p in section.paragraphs]
            parts += [f"<pre>{html.escape(section.code)}</pre>"] if section.code else []
    return without_mathjax("".join(parts))


def _heading(text: str) -> str:
    return f'<p style="margin:1em 0 0.2em"><strong>{html.escape(text)}</strong></p>'


def _cell(tag: str, text: str, align: str, style: str = "") -> str:
    style = f"text-align:{align};padding:0.15em 0.6em;white-space:pre;{style}"
    return f'<{tag} style="{style}">{html.escape(text)}</{tag.split()[0]}>'


def _facts(facts: Facts) -> str:
    rows = (
        "".join(
            _cell('th scope="row"', label, "left", "font-weight:normal;")
            + _cell("td", value, "right", "padding-right:2.5em;")
            for label, value in row
        )
        for row in facts.rows()
    )
    return f"{_TABLE}<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"


def _table(table: TextTable) -> str:
    def marked(tag: str, text: str, mark: str | None, style: str) -> str:
        if table.is_centred:
            return _cell(tag, text + (mark or ""), "center", style)
        if mark is None:
            return _cell(tag, text, "right", style)
        number = _cell(tag, text, "right", f"padding-right:0;{style}")
        return number + _cell("td", mark, "left", f"padding-left:0;{style}")

    rules = f"border-top:{_RULE}border-bottom:{_RULE}"
    head = _cell("td", "", "left", rules) + "".join(
        marked('th scope="col"', name, "" if name in table.marks else None, rules)
        for name in table.columns
    )
    body = []
    for i, (label, cells) in enumerate(table.rows(), 1):
        style = f"border-bottom:{_RULE}" if i in (table.rule_above, len(table.labels)) else ""
        row = "".join(marked("td", text, mark, style) for text, mark in cells)
        first = _cell('th scope="row"', label, "left", f"font-weight:normal;{style}")
        body.append(f"<tr>{first}{row}</tr>")
    return f"{_TABLE}<thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"
