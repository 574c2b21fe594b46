"""What a report is made of, whatever it is shown as."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

MARKS = ""
"""The heading of a column of significance marks, which is set flush left."""


class Facts(NamedTuple):
    """Groups of labelled values, side by side."""

    groups: Sequence[Sequence[tuple[str, str]]]
    title: str = ""


class Grid(NamedTuple):
    """A table with a label for each row."""

    labels: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    title: str = ""


class Notes(NamedTuple):
    paragraphs: Sequence[str]
    title: str = ""


Section = Facts | Grid | Notes
