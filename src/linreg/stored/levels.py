"""A factor's levels, which new data must match by value and so must keep their types."""

import contextlib
import datetime
import decimal
import json
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import DataError
from linreg.stored.fields import DamageError, Field, Json, parse, write_number

_EXACT_INTEGERS = 2**53
_UNITS = ("s", "ms", "us", "ns")
_SIDES = ("left", "right", "both", "neither")
_MICROSECOND = datetime.timedelta(microseconds=1)
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "integer": int,
    "decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "microseconds": lambda text: int(text) * _MICROSECOND,
    "bytes": bytes.fromhex,
    "uuid": uuid.UUID,
}


def write_levels(name: str, levels: tuple[Any, ...]) -> list[Json]:
    """The levels of the column ``name`` as JSON, or an error if one would not come back equal."""
    written = []
    for level in levels:
        try:
            written.append(_write(level))
            is_same = _read(Field(parse(json.dumps(written[-1])))) in {level}
        except (TypeError, ValueError):
            is_same = False
        if not is_same:
            raise DataError(
                f"Column {name!r} has the level {level!r}, of type {type(level).__name__}, which "
                "cannot be saved. Convert the column to text, and fit again."
            )
    return written


def read_levels(field: Field) -> tuple[Any, ...]:
    """A factor's levels, each of the type that it had."""
    try:
        levels = tuple(map(_read, field.items()))
        field.require(levels and len(set(levels)) == len(levels), "different levels")
    except DamageError:
        raise
    except (ArithmeticError, TypeError, ValueError) as error:
        raise field.wrong(f"valid levels ({str(error)[:200]})") from None
    return levels


def _write(level: Any) -> Json:
    match level.item() if isinstance(level, np.number | np.bool_) else level:
        case None | bool() as plain:
            return plain
        case str():
            return str(level)
        case int(whole):
            return int(whole) if abs(whole) <= _EXACT_INTEGERS else {"integer": str(int(whole))}
        case float(real):
            return {"float": write_number(real)}
        case decimal.Decimal():
            return {"decimal": str(level)}
        case pd.Timestamp():
            return {"timestamp": level.isoformat(), "unit": level.unit, "zone": _zone_of(level)}
        case datetime.datetime():
            return {"datetime": level.isoformat(), "zone": _zone_of(level)}
        case datetime.date():
            return {"date": level.isoformat()}
        case datetime.time():
            return {"time": level.isoformat()}
        case pd.Timedelta():
            return {"duration": str(level.to_timedelta64().astype(np.int64)), "unit": level.unit}
        case datetime.timedelta():
            return {"microseconds": str(level // _MICROSECOND)}
        case pd.Period():
            return {"period": str(level.ordinal), "frequency": level.freqstr}
        case pd.Interval():
            return {"interval": [_write(level.left), _write(level.right)], "closed": level.closed}
        case tuple():
            return {"tuple": list(map(_write, level))}
        case bytes():
            return {"bytes": level.hex()}
        case uuid.UUID():
            return {"uuid": str(level)}
    raise TypeError


def _zone_of(moment: datetime.datetime) -> str | None:
    """The name that zoneinfo or pytz has for it."""
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)


def _in_zone(moment: Any, zone: Field) -> Any:
    """The offset alone fixes the moment, so it stands if the zone is gone or its rules changed."""
    if not zone.is_null:
        name = zone.text()
        with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, OSError):
            zoned = moment.astimezone(zoneinfo.ZoneInfo(name))
            return zoned if zoned.utcoffset() == moment.utcoffset() else moment
    return moment


def _read(level: Field) -> Any:
    if isinstance(level.value, str | bool | None):
        return level.value
    if isinstance(level.value, float):
        return level.whole(-_EXACT_INTEGERS, _EXACT_INTEGERS)
    for tag, read in _FROM_TEXT.items():
        if level.has(tag):
            return read(level.get(tag).text())
    if level.has("float"):
        return level.get("float").number(finite=False)
    if level.has("timestamp"):
        own = level.get("timestamp")
        own.require(own.text().lstrip("-")[:1].isdigit(), "a date and a time")  # not "now"
        unit: Any = level.get("unit").choice(_UNITS)
        return _in_zone(pd.Timestamp(own.text()).as_unit(unit), level.get("zone"))
    if level.has("datetime"):
        plain = datetime.datetime.fromisoformat(level.get("datetime").text())
        return _in_zone(plain, level.get("zone"))
    if level.has("duration"):
        unit = level.get("unit").choice(_UNITS)
        return pd.Timedelta(np.timedelta64(int(level.get("duration").text()), unit))
    if level.has("period"):
        ordinal = int(level.get("period").text())
        return pd.Period(ordinal=ordinal, freq=level.get("frequency").text())
    if level.has("interval"):
        closed: Any = level.get("closed").choice(_SIDES)
        left, right = map(_read, level.get("interval").items(2))
        return pd.Interval(left, right, closed)
    level.require(level.has("tuple"), "a level")
    return tuple(map(_read, level.get("tuple").items()))
