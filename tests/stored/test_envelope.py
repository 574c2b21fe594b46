"""Text that is not a fit as it was saved is a clear error, whatever was done to it."""

import contextlib
import decimal
import io
import json
import random
import re
import tracemalloc
import warnings
from pathlib import Path

import pytest

import linreg as lr
from linreg.stored.envelope import checksum
from linreg.stored.fields import parse
from tests.kinds_of_fit import FUNCTIONS, KINDS, fit_of, intervals, new_data
from tests.stored.test_levels import LEVELS, fit_on

ODD = [None, True, -1, 0, 1, 2, 0.5, 1e15, 1e300, "", "x", "NaN", "C", "^", [], {}, [[]], [1, 2]]


@pytest.fixture
def text():
    return fit_of("line").to_json()


def resealed(content):
    return json.dumps({**content, "checksum": checksum(parse(json.dumps(content)))})


def places(value):
    keys = range(len(value)) if isinstance(value, list) else value if type(value) is dict else ()
    for key in keys:
        yield value, key
        if key != "rows":
            yield from places(value[key])


def mutated(text, chance):
    content = json.loads(text)
    found = list(places(content))
    (owner, key), (other, other_key) = chance.choice(found), chance.choice(found)
    match chance.randrange(4):
        case 0:
            del owner[key]
        case 1:
            owner[key] = json.loads(json.dumps(other[other_key]))
        case _:
            owner[key] = chance.choice(ODD)
    return resealed(content)


@pytest.mark.parametrize("kind", ["extreme", "aliased", "named arrays", "jump"])
def test_a_database_may_respell_and_reorder_it(kind):
    text = fit_of(kind).to_json()
    content = json.loads(text, parse_float=lambda number: f"<{decimal.Decimal(number):f}>")
    respelled = json.dumps(content, indent=2, sort_keys=True, ensure_ascii=False)
    respelled = re.sub(r'"<(.*?)(\.0)?>"', r"\1", respelled)
    for given in (respelled, f"\ufeff{respelled}\n", respelled.encode("utf-8-sig")):
        assert lr.from_json(given).to_json() == text


def test_any_change_of_a_character_is_found_or_changes_nothing(text):
    for at, character in enumerate(text):
        with contextlib.suppress(lr.DataError):  # a 17th digit may stand for the same number
            changed = f"{text[:at]}{'7' if character != '7' else '3'}{text[at + 1 :]}"
            assert lr.from_json(changed).to_json() == text
    with pytest.raises(lr.DataError, match="checksum"):
        lr.from_json(text.replace('"observations":80', '"observations":81'))


def test_text_that_is_cut_short_is_damaged(text):
    for end in range(len(text)):
        with pytest.raises(lr.DataError, match="cut short"):
            lr.from_json(text[:end])


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(lr.DataError, match=r"format 3.*Upgrade"):
        lr.from_json('{"kind": "linreg fit", "format": 3}')


@pytest.mark.parametrize(
    "given",
    ["[]", '{"a": 1}', b"\x80\x04", "[" * 10**5, '{"kind":"linreg fit","format":1,"a":NaN}'],
    ids=lambda given: repr(given[:9]),
)
def test_other_text_is_refused(given):
    with pytest.raises(lr.DataError, match=r"damaged|not a saved fit"):
        lr.from_json(given)


@pytest.mark.parametrize("given", ["fit.json", "C:\\fits\\a", Path("a"), io.StringIO(), {}, None])
def test_a_path_or_a_file_is_told_to_be_read(given):
    with pytest.raises(lr.ArgumentError, match="read"):
        lr.from_json(given)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "long"])
@pytest.mark.sweep
def test_an_edit_under_a_right_checksum_gives_only_the_librarys_errors(kind):
    text, new, chance, refused = fit_of(kind).to_json(), new_data(kind), random.Random(kind), 0
    for _ in range(40):
        try:
            fit = lr.from_json(mutated(text, chance), functions=FUNCTIONS)
        except lr.LinregError:
            refused += 1
            continue
        with warnings.catch_warnings(), contextlib.suppress(lr.LinregError):
            warnings.simplefilter("ignore")  # numbers that were made up may overflow
            assert len(fit.tidy()) == len(fit.design.names)
            assert len(intervals(fit, new)) == len(new)
    assert refused > 15


@pytest.mark.parametrize("kind", LEVELS)
@pytest.mark.sweep
def test_so_does_an_edit_of_the_levels(kind):
    text, refused = fit_on(LEVELS[kind])[0].to_json(), 0
    content = json.loads(text)
    for owner, key in list(places(content["model"]["predictors"][0]["levels"]))[:6]:
        for odd in ODD:
            before, owner[key] = owner[key], odd
            try:
                lr.from_json(resealed(content))
            except lr.DataError:
                refused += 1
            owner[key] = before
    assert refused


def test_a_short_text_cannot_ask_for_much_memory():
    content, count = json.loads(fit_of("line").to_json()), 5000
    levels = {"kind": "labels", "declared": False, "levels": list(range(count))}
    content["model"]["predictors"][0] |= levels
    content["model"]["columns"] = ["Intercept", *(f"x[{i}]" for i in range(1, count))]
    content["basis"]["origins"] = [[]] * count + [[0]]
    content["solution"]["triangle"]["rows"] = [[]] * (count + 1)
    tracemalloc.start()
    with pytest.raises(lr.DataError, match=r"triangle\.rows\[0\] should be a list of 5001"):
        lr.from_json(resealed(content))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
