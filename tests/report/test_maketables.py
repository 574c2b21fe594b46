"""Fits pass through the maketables package, to Word and Typst."""

import docx
import maketables
import pytest

import linreg as lr
from tests.report.test_submission import DATA, FIT


def test_a_word_file_holds_each_fits_figures(tmp_path):
    fits = [FIT, lr.iv("y ~ x | g | d ~ z", DATA, cov="HC1"), lr.lasso(FIT, penalty=0.1)]
    path = str(tmp_path / "table.docx")
    maketables.ETable(fits).save(type="docx", file_name=path, show=False)
    texts = ([cell.text for cell in row.cells] for row in docx.Document(path).tables[0].rows)
    rows = {label: [" ".join(cell.split()) for cell in rest] for label, *rest in texts}
    assert rows["d"][:2] == [f"{fit.coef['d']:.3f}*** ({fit.se['d']:.3f})" for fit in fits[:2]]
    assert rows["d"][2] == f"{fits[2].coef['d']:.3f} (-)"
    assert rows["g"] == ["-", "x", "-"]
    assert rows["R²"] == [f"{FIT.r2:.3f}", "-", "-"]
    assert rows["S.E. type"] == ["classical", "HC1", "-"]
    assert rows["Estimator"] == ["OLS", "IV", "Lasso"]


def test_typst_has_the_intervals_and_the_chosen_statistics():
    table = maketables.ETable(FIT, coef_fmt="ci95l:.3f, ci95u:.3f", model_stats=["N", "ll"])
    text = table.make(type="typst")
    assert "{:.3f}, {:.3f}".format(*FIT.conf_int().loc["d"]) in text
    assert "[Observations], [80]" in text
    assert f"[{FIT.loglik:.3f}]" in text


def test_a_long_factor_is_fixed_effects_and_a_saved_fit_gives_the_same_table():
    fit = lr.ols("y ~ x + C(pair)", DATA.assign(pair=DATA.index // 2))
    found = maketables.ETable([fit, lr.from_json(fit.to_json())]).df
    assert found.loc["coef"].index.tolist() == ["x", "Intercept"]
    assert found.loc["fe"].index.tolist() == ["pair"]
    assert found.iloc[:, 0].tolist() == found.iloc[:, 1].tolist()


def test_an_uncentred_r_squared_does_not_pass_for_a_centred_one():
    fit = lr.ols("y ~ 0 + x", DATA)
    found = maketables.ETable([FIT, fit]).df.loc["stats"]
    assert found.loc["R²"].iloc[1] == "-"
    assert float(found.loc["R² (uncentred)"].iloc[1]) == pytest.approx(fit.r2, abs=1e-3)
