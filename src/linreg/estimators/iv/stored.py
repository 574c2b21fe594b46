"""The ``instruments`` section of a saved fit."""

from dataclasses import replace

from linreg.estimators.iv.checks import Checks
from linreg.estimators.iv.details import InstrumentDetails
from linreg.formula.model import Model
from linreg.inference.result import HypothesisTest
from linreg.model.state import State
from linreg.stored.expressions import read_expressions, write_expressions
from linreg.stored.fields import Field, Json, write_number, write_numbers

_TEXTS = ("name", "null", "symbol", "note")


def write_instruments(state: State, details: InstrumentDetails) -> Json:
    """The terms' roles, the scale, and the tests, which could not be had again without rows."""
    model, conditional = state.design.model, details.conditional_f
    return {
        "endogenous": list(map(write_expressions, model.endogenous)),
        "instruments": list(map(write_expressions, model.instruments)),
        "scale": write_number(state.scale),
        "first_stages": [
            {"column": name, "f": _write(test), "conditional_f": _write(conditional[name])}
            for name, test in details.weak_instruments.items()
        ],
        "endogeneity": _write(details.endogeneity),
        "overidentification": _write(details.overidentification),
    }


def read_instruments(field: Field, model: Model) -> tuple[Model, Checks]:
    """The saved model with its terms' roles, and the tests."""
    endogenous, instruments = (
        tuple(map(read_expressions, field.get(key).items()))
        for key in ("endogenous", "instruments")
    )
    field.get("endogenous").require(endogenous and {*endogenous} <= {*model.terms}, "some terms")
    field.get("instruments").require(instruments and all(instruments), "a list of terms")
    stages = {each.get("column").text(): each for each in field.get("first_stages").items()}
    checks = Checks(
        {name: _read(each.get("f")) for name, each in stages.items()},
        {name: _read(each.get("conditional_f")) for name, each in stages.items()},
        _read(field.get("endogeneity")),
        _read(field.get("overidentification")),
    )
    return replace(model, endogenous=endogenous, instruments=instruments), checks


def _write(test: HypothesisTest) -> Json:
    df = () if test.df is None else test.df if isinstance(test.df, tuple) else (test.df,)
    numbers = {"statistic": write_number(test.statistic), "p_value": write_number(test.p_value)}
    return {key: getattr(test, key) for key in _TEXTS} | numbers | {"df": write_numbers(df)}


def _read(field: Field) -> HypothesisTest:
    name, null, symbol, note = (field.get(key).text() for key in _TEXTS)
    statistic, p_value = (
        field.get(key).number(0, finite=False) for key in ("statistic", "p_value")
    )
    numbers = (each.number(0, finite=False) for each in field.get("df").items())
    df = [int(each) if each.is_integer() else each for each in numbers]
    field.get("df").require(len(df) <= 2, "at most two numbers")
    both = (df[0], df[1]) if len(df) == 2 else df[0] if df else None
    return HypothesisTest(name, null, symbol, statistic, p_value, both, note=note)
