"""The object that a summary is."""

from collections.abc import Sequence
from dataclasses import dataclass

from linreg.report.document import Section
from linreg.report.html import render_html
from linreg.report.latex import render_latex
from linreg.report.markdown import render_markdown
from linreg.report.text import render_text


@dataclass(frozen=True)
class Report:
    """Prints as text of at most 80 columns, and shows as tables in a notebook."""

    title: str
    sections: Sequence[Section]

    def to_text(self) -> str:
        return render_text(self.title, self.sections)

    def to_html(self) -> str:
        return render_html(self.title, self.sections)

    def to_markdown(self) -> str:
        return render_markdown(self.title, self.sections)

    def to_latex(self) -> str:
        """A fragment for the body of a document. It needs no package."""
        return render_latex(self.title, self.sections)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()
