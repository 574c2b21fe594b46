"""The text around a saved fit: what it is, its format's number, and its checksum."""

import hashlib
import json
import os

from linreg.errors import ArgumentError, DataError
from linreg.stored.fields import Field, Json, damaged, parse

KIND = "linreg fit"
FORMAT = 2


def seal(content: dict[str, Json]) -> tuple[str, Field]:
    """The JSON text of some sections, and their content as `unseal` will find it."""
    text = _compact({"kind": KIND, "format": FORMAT, **content})
    found = parse(text)
    return f'{text[:-1]},"checksum":"{checksum(found)}"}}', Field(found)


def unseal(text: object) -> Field:
    """The content of a saved fit's text, once its kind, format and checksum are found right."""
    is_short = isinstance(text, str) and 0 < len(text.strip()) < 1000
    if isinstance(text, os.PathLike) or (is_short and not set(str(text)) & set('{["\n')):
        raise ArgumentError(
            "from_json takes the JSON itself, and this looks like the name of a file. Read it "
            "first: from_json(pathlib.Path(name).read_text())."
        )
    if not isinstance(text, str | bytes | bytearray):
        raise ArgumentError(
            f"from_json takes the text or bytes that to_json() gave, not {type(text).__name__}. "
            "For an open file pass file.read(), and for JSON that is parsed, json.dumps(value)."
        )
    try:
        found = parse(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise damaged(f"it is not JSON, or is cut short ({error})") from None
    content = Field(found)
    if not content.has("kind") or found["kind"] != KIND:
        raise DataError("This JSON is not a saved fit. from_json reads what fit.to_json() gives.")
    if (number := content.get("format").whole(1)) > FORMAT:
        raise DataError(
            f"The fit was saved in format {number}, and this release of linreg reads formats up "
            f"to {FORMAT}. Upgrade linreg."
        )
    try:
        expected = checksum(found)
    except (ValueError, RecursionError):
        raise damaged("it holds a number that JSON does not allow, or is nested too deep") from None
    if found.get("checksum") != expected:
        raise damaged("its checksum does not match, so it was changed after it was saved")
    return content


def checksum(parsed: dict[str, Json]) -> str:
    """The SHA-256 of the values, whatever the spacing, order of keys or form of numbers."""
    content = {key: value for key, value in parsed.items() if key != "checksum"}
    return hashlib.sha256(_compact(content, sort_keys=True).encode()).hexdigest()


def _compact(value: Json, *, sort_keys: bool = False) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"), sort_keys=sort_keys)
