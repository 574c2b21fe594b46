"""A saved fit that is fitted again on data."""

import pytest

import linreg as lr
from tests.estimators.streaming.tables import quietly
from tests.kinds_of_fit import table
from tests.stored.test_format_1 import FOLDER

DATA = table().assign(t=range(80))
COVARIANCES = [
    lambda column: lr.Cluster(column("firm")),
    lambda column: lr.Cluster(["g", column("firm")]),
    lambda column: lr.Cluster(column("firm"), kind="CR2"),
    lambda column: lr.Cluster(column("firm"), kind="CR3"),
    lambda column: lr.Bootstrap("pairs", cluster=column("firm"), draws=200),
    lambda column: lr.DriscollKraay(column("firm")),
    lambda column: lr.HAC(2, time=column("t")),
    lambda column: lr.HAC(2, time="t", unit=column("firm")),
]


def reopened(cov):
    fit = quietly(lr.ols, "y ~ x", DATA, cov=cov)[0]
    return fit, lr.from_json(lr.from_json(fit.to_json()).to_json())


@pytest.mark.parametrize("cov", COVARIANCES)
def test_groups_given_as_values_are_not_looked_up_by_their_label(cov):
    given = cov(lambda name: DATA[name] // 2 if name == "firm" else -DATA[name])
    fit, saved = reopened(given)
    with pytest.raises(lr.OptionError, match="Give cov= too"):
        saved.update(data=DATA)
    assert quietly(saved.update, data=DATA, cov=given)[0].se.equals(fit.se)


@pytest.mark.parametrize("cov", COVARIANCES)
def test_groups_given_by_name_are_looked_up(cov):
    fit, saved = reopened(cov(str))
    assert quietly(saved.update, data=DATA)[0].se.equals(fit.se)


def test_format_1_cannot_tell_and_so_asks():
    saved = lr.from_json((FOLDER / "fits" / "clustered.json").read_text())
    for fit in (saved, lr.from_json(saved.to_json())):
        with pytest.raises(lr.OptionError, match="Give cov= too"):
            fit.update(data=DATA)
