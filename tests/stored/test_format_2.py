"""Files of format 2 open in every release. Never rewrite those in format_2/: add to them.

``python -m tests.stored.test_format_2`` writes those that are missing.
"""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.covariance.choice import TYPES
from linreg.estimators.loading import _SAVED
from tests.kinds_of_fit import MORE_KINDS, fit_of
from tests.stored.test_format_1 import NEW

FOLDER = Path(__file__).parent / "format_2"
SAVED = ["line", "HC3", "clustered", "HAC", "huber", "mm", "autoregressive", "quantile"]
SAVED += ["ridge", "lasso", "bend", "jump", "contrasts", "zoned dates", *MORE_KINDS]
ROWS = NEW.assign(firm=[0, 5, 11], t=[90, 91, 92], step=[25.0, 30.0, 44.0])
DETAILS = ["ar", "innovation_sd", "penalty", "df", "q", "on_fit", "tuning", "r2_within", "effects"]
DETAILS += ["weak_instruments", "conditional_f", "endogeneity", "overidentification"]
WITHOUT_INTERVALS = ["ridge", "lasso", "elastic net", "CR2", "two absorbed", "absorbed iv"]
WITHOUT_INTERVALS += ["clustered large factor"]


def numbers(found):
    if isinstance(found, Mapping):
        return [number for each in found.values() for number in numbers(each)]
    if hasattr(found, "statistic"):
        return [found.statistic, found.p_value]
    return np.array(found, float).tolist()


def figures(fit, kind):
    """What a fit must still give when it is read."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.LinregWarning)
        found = {"coefficients": fit.tidy(0.9), "overall": fit.glance()}
        found["breakpoints"] = fit.breakpoints
        if "ar" not in dir(fit.details):  # a forecast needs the last rows
            found["predictions"] = fit.predict(
                ROWS, None if kind in WITHOUT_INTERVALS else "confidence"
            )
        found |= {name: getattr(fit.details, name) for name in DETAILS if name in dir(fit.details)}
    return {name: numbers(value) for name, value in found.items()}


def path_of(kind):
    return FOLDER / f"{kind.replace(' ', '-')}.json"


def expected():
    """What each fit gave before it was saved."""
    return json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_gives_what_its_fit_gave(kind):
    fit, wanted = lr.from_json(path_of(kind).read_text()), expected()[kind]
    assert fit.design.names == wanted.pop("names")
    assert fit.design.names[0] in str(fit.summary())
    found = figures(fit, kind)
    for name, values in wanted.items():  # each BLAS rounds its own way
        assert_allclose(found[name], np.array(values, float), 1e-10, 1e-25, err_msg=name)


def test_every_estimator_and_covariance_has_a_file():
    files = [json.loads(path_of(kind).read_text()) for kind in SAVED]
    assert {each["format"] for each in files} == {2}
    assert {each["estimator"] for each in files} == {each.name for each in _SAVED}
    assert {each["covariance"]["kind"] for each in files} >= set(TYPES)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    known = expected() if (FOLDER / "expected.json").exists() else {}
    for kind in (kind for kind in SAVED if not path_of(kind).exists()):
        path_of(kind).write_text(fit_of(kind).to_json() + "\n")
        known[kind] = {"names": fit_of(kind).design.names, **figures(fit_of(kind), kind)}
    lines = (f"{json.dumps(kind)}: {json.dumps(each)}" for kind, each in known.items())
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
