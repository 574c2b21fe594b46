"""The object that a summary is."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from linreg.errors import checks_arguments
from linreg.report.document import Notes, Section, TextTable
from linreg.report.html import render_html
from linreg.report.latex import render_latex
from linreg.report.markdown import render_markdown
from linreg.report.text import render_text


@dataclass(frozen=True)
class Report:
    """Prints as text of at most 80 columns, and shows as tables in a notebook.

    `Fit.summary`, `Diagnostics.summary` and `linreg.table` return one. ``title`` is its heading.

    Examples
    --------
    >>> import linreg as lr
    >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    >>> fit.summary().title
    'Least squares: y ~ x'
    """

    title: str
    sections: Sequence[Section]

    @checks_arguments
    def to_text(self) -> str:
        """The report as `print` shows it.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.summary().to_text().splitlines()[0]
        'Least squares: y ~ x'
        """
        return render_text(self.title, self.sections)

    @checks_arguments
    def to_html(self) -> str:
        """A fragment of HTML, as a notebook shows it. It sets no colour.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> "<table" in lr.table(fit).to_html()
        True
        """
        return render_html(self.title, self.sections)

    @checks_arguments
    def to_markdown(self) -> str:
        """Pipe tables, as GitHub and Pandoc read them.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> lr.table(fit).to_markdown().splitlines()[2].split()
        ['|', 'Intercept', '|', '0.500', '|']
        """
        return render_markdown(self.title, self.sections)

    @checks_arguments
    def to_latex(self) -> str:
        """A fragment for the body of a document. It needs no package.

        Its rules are those of booktabs if the document loads that.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> "{tabular}" in lr.table(fit).to_latex()
        True
        """
        return render_latex(self.title, self.sections)

    @checks_arguments
    def to_frame(self) -> pd.DataFrame:
        """The report's first table as it is shown, each cell as text; of a checkup, its sections.

        For the numbers themselves, use `Fit.tidy` and `Fit.glance`.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> lr.table(fit, rows=["x"], stats=["nobs"]).to_frame()["(1)"].tolist()
        ['1.40*', '(0.141)', '4']
        """
        for table in self.sections:
            if isinstance(table, TextTable):
                cells = [[text + (mark or "") for text, mark in row] for _, row in table.rows()]
                return pd.DataFrame(cells, [*map(str, table.labels)], [*map(str, table.columns)])
        notes = [each for each in self.sections if isinstance(each, Notes)]
        texts = [" ".join([*each.paragraphs, each.code]).strip() for each in notes]
        return pd.DataFrame({"text": texts}, [each.title for each in notes])

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()
