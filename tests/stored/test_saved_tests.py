"""Saved fits whose covariance takes each test's df or p-value from the rows."""

import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.covariance.test_bootstrap import sample

DATA = sample(8, 200).eval("cell = index % 60")
CR2, WILD = lr.Cluster("firm", "CR2"), lr.Bootstrap("wild", "firm")
both = pytest.mark.parametrize("cov", [CR2, WILD], ids=["CR2", "wild"])


@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
@pytest.mark.parametrize(
    ("formula", "cov"),
    [
        *((formula, cov) for cov in (CR2, WILD) for formula in ("y ~ I(x + 1e9) + z", "y ~ x | g")),
        *(("y ~ x + I(2 * x) + C(firm)", cov) for cov in (CR2, WILD)),
        ("y ~ x + C(cell)", CR2),
        ("y ~ x", lr.Bootstrap("wild", draws=99, seed=4)),
    ],
)
def test_the_coefficient_table_and_the_overall_test_open_whole(formula, cov):
    fit = lr.ols(formula, DATA, cov=cov)
    saved = lr.from_json(text := fit.to_json())
    assert saved.to_json() == text
    for level in (0.9, 0.95):
        assert_allclose(saved.tidy(level), fit.tidy(level), rtol=1e-12)
    assert_allclose(saved.glance(), fit.glance(), rtol=1e-12)
    assert str(lr.table(saved)) == str(lr.table(fit))
    assert "Covariance" in str(saved.summary())
    assert_allclose(saved.update(data=DATA).p_values, fit.p_values)


@both
def test_the_same_question_in_other_words_is_answered(cov):
    fit = lr.ols("y ~ x + z", DATA, cov=cov)
    saved = lr.from_json(fit.to_json())
    for words in (["x"], ["-2 * z = 0"], ["z", "x"]):
        assert str(saved.test(*words)) == str(fit.test(*words))
    assert_allclose(saved.anova(), fit.anova())
    assert_allclose(saved.predict(DATA), fit.predict(DATA))


@both
def test_a_new_question_is_refused_by_name(cov):
    saved = lr.from_json(lr.ols("y ~ x + z + w", DATA, center=True, cov=cov).to_json())
    for ask in (lambda: saved.test("x = z"), lambda: saved.test("x", "z"), saved.uncentered().tidy):
        with pytest.raises(lr.ModelError, match="other than those of the coefficient table"):
            ask()


def test_wild_tests_hold_for_their_own_nulls_and_levels_alone():
    saved = lr.from_json(lr.ols("y ~ x + z", DATA, cov=WILD).to_json())
    for words in (["x = 1"], ["x = 1", "z"]):
        with pytest.raises(lr.ModelError, match="needs the rows"):
            saved.test(*words)
    with pytest.raises(lr.ModelError, match=r"level 0\.5 needs the rows"):
        saved.conf_int(0.5)


def test_a_bend_and_instruments_keep_their_tables():
    bent = lr.segmented("y ~ x", DATA.eval("y = y + 9 * abs(x)"), cov=CR2)
    assert_allclose(lr.from_json(bent.to_json()).breakpoints, bent.breakpoints)
    for fit in (bent, lr.iv("y ~ w | x ~ z", DATA.eval("x = x + 5 * z"), cov=CR2)):
        saved = lr.from_json(fit.to_json())
        assert_allclose(saved.tidy(), fit.tidy())
        assert "CR2" in str(saved.summary())
