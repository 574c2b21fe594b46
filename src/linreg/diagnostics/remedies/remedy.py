"""The record of what to do about a fault, and the spelling of its call."""

from typing import NamedTuple


class Remedy(NamedTuple):
    advice: str
    """Whole sentences. If there is a call, the last of them describes it."""
    call: str | None = None
    """A Python expression in ``lr`` and ``fit`` that gives a new fit."""


def literal(value: object) -> str:
    """Python's text for a value. No name can end its quotes, and so become code."""
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text


def call_of(function: str, *arguments: str, **options: object) -> str:
    """The text of a call, from that of its ``arguments`` and the values of its ``options``."""
    keywords = (f"{key}={literal(value)}" for key, value in options.items() if value is not None)
    return f"{function}({', '.join((*arguments, *keywords))})"
