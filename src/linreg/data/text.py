"""Text columns: telling real levels from numbers and dates that were read as text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from linreg.data.written import as_written
from linreg.errors import DataError, DataWarning, listing, warn

_NUMBER = re.compile(
    r"\(?[<>]?\s?[-+\u2212]?[$€£¥]?\s?[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*"
    r"([eE][-+]?\d+)?\s?[%$€£¥]?\)?"
)
_WITH_UNIT = re.compile(r"[-+\u2212]?\d[\d.,]*\s?([^\d\s.,]\S{0,7})")
# Doses such as "5 mg" are fair levels while they are few.
_MOST_LEVELS_WITH_UNIT = 20
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    rf"|\d\d?[- ]{_MONTH}[- ](\d\d|\d{{4}})|{_MONTH} \d\d?,? \d{{4}})([T ]\d.*)?"
)
_ISO_DATE = re.compile(r"(1[6-9]|20)\d\d[-/](0\d|1[012])([-/]\d\d([T ]\d.*)?)?")
_MISSING_MARKS = frozenset(
    ["n/a", "na", "n.a.", "nan", "null", "none", "missing", "-", "--", "\u2013", "\u2014", ".", "?"]
)
# Enough to judge a column by, and a bound on the time an ID column takes.
_MOST_EXAMINED = 2000


def refuse_disguised(name: str, levels: Sequence[object]) -> None:
    """Refuse text that is mostly numbers or dates: a dummy for each value is seldom meant."""
    texts = {str(level).strip(): level for level in levels[:_MOST_EXAMINED]}
    real = [text for text in texts if text.casefold() not in _MISSING_MARKS and text[:1] != "#"]
    spelled = name if name.isidentifier() else f"`{name}`"
    as_levels = f"If the values are levels, write C({spelled}) or make the column a Categorical."
    dates = [text for text in real if _DATE.fullmatch(text)]
    if 2 * len(dates) > len(real):
        strays = [text for text in real if not _DATE.fullmatch(text)]
        besides = f", beside {listing(strays, 3)}" if strays else ""
        raise DataError(
            f"Column {name!r} holds dates as text, such as {dates[0]!r}{besides}. "
            f"Convert it with pd.to_datetime. {as_levels}"
        )
    numbers = {text for text in real if _NUMBER.fullmatch(text)}
    are_bands = all(text[0] in "<>" for text in numbers) and len(numbers) <= 2  # <5, 5-10, >10
    if 2 * len(numbers) > len(real) and not are_bands:
        odd = [text for text in texts if not re.fullmatch(r"[-+]?\d*\.?\d*\d\.?", text)]
        example = texts[(odd or list(texts))[0]]
        raise DataError(
            f"Column {name!r} holds numbers as text, with values such as {example!r}. Read the "
            'file with decimal=",", thousands= or na_values= as it needs, or convert the column '
            f"with pd.to_numeric. {as_levels}"
        )
    units = Counter(match[1] for text in real if (match := _WITH_UNIT.fullmatch(text)))
    for unit, count in units.most_common(1):
        if count > max(_MOST_LEVELS_WITH_UNIT, len(real) / 2):
            example = next(text for text in real if text.endswith(unit))
            raise DataError(
                f"Column {name!r} holds numbers as text, with values such as {example!r}. Remove "
                f"the {unit!r} and convert the column with pd.to_numeric. {as_levels}"
            )


def is_iso_date(label: object) -> bool:
    """Whether this is text such as 2020-01 or 2020-01-31, with or without a time of day."""
    return isinstance(label, str) and bool(_ISO_DATE.fullmatch(label))


def warn_of_lookalikes(name: str, levels: Sequence[object]) -> None:
    """Warn of levels that a reader would take for one."""
    if (types := {*map(type, levels)}) == {int}:
        return
    if types == {float}:  # a float32 0.2 that was widened is 0.20000000298
        values = np.array(levels)
        plain = np.where(values % 1, as_written(values, 32), values).tolist()
    else:
        plain = [_as_read(str(level)) for level in levels]
    if len(set(plain)) == len(plain):
        return
    groups: dict[object, list[object]] = {}
    for text, level in zip(plain, levels, strict=True):
        groups.setdefault(text, []).append(level)
    alike = [_side_by_side(group) for group in groups.values() if len(group) > 1]
    warn(
        f"Column {name!r} has levels that differ only by case, spaces or type, or in how the same "
        f"text is written, and they are kept apart: {listing(alike, 4, str)}. If they are the "
        "same, clean the column first.",
        DataWarning,
    )


def _as_read(text: str) -> str:
    """Without case, extra space, a final full stop, invisible marks and Unicode's variants."""
    if not (text.isascii() and text.isprintable()) or "  " in text:
        words = unicodedata.normalize("NFKC", text).split()
        text = " ".join("".join(filter(str.isprintable, word)) for word in words)
    return text.strip().casefold().removesuffix(".")


def _side_by_side(levels: list[object]) -> str:
    """An accent may be one code point or two, which only their escapes tell apart."""
    printed = {unicodedata.normalize("NFC", repr(level)) for level in levels}
    return " and ".join(map(repr if len(printed) == len(levels) else ascii, levels))
