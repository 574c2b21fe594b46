"""The public calls that no other group times. Every time includes a fresh fit, if there is one."""

import formulaic
import numpy as np
import pandas as pd
import patsy
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats
from sklearn import linear_model, metrics, model_selection, preprocessing
from statsmodels.stats import diagnostic, stattools

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job
from linreg.sklearn import LinearRegressor

SIZES = (200, 100_000)
PREDICTORS = 5


def _job(name, ours, peers=(), tolerance=1e-7):
    """A contender may be a bare function, which then returns the numbers to compare."""
    ours, *theirs = (
        each if isinstance(each, Contender) else Contender(each)
        for each in (ours, *dict(peers).values())
    )
    named = dict(zip(peers, theirs, strict=True))
    return Job(name, ours, named, tolerance=tolerance)


def _alone(name, run):
    return _job(name, Contender(run, lambda _: 0.0))


def _diagnostics(X, y):
    design = sm.add_constant(X)

    def ours():
        return lr.ols(X, y).diagnostics

    def theirs():
        return sm.OLS(y, design).fit()

    def influence():
        return theirs().get_influence()

    def godfrey():
        return diagnostic.acorr_breusch_godfrey(theirs(), 4, result_object=False)[0]

    pairs = {
        "breusch_godfrey": (lambda: ours().breusch_godfrey(4).statistic, godfrey),
        "acf": (lambda: ours().acf(20), lambda: sm.tsa.acf(theirs().resid, nlags=20)),
        "jarque_bera": (
            lambda: ours().jarque_bera().statistic,
            lambda: stattools.jarque_bera(theirs().resid)[0],
        ),
        "omnibus": (
            lambda: ours().omnibus().statistic,
            lambda: stattools.omni_normtest(theirs().resid)[0],
        ),
        "breusch_pagan": (
            lambda: ours().breusch_pagan().statistic,
            lambda: diagnostic.het_breuschpagan(theirs().resid, design)[0],
        ),
        "white": (
            lambda: ours().white().statistic,
            lambda: diagnostic.het_white(theirs().resid, design)[0],
        ),
        "reset": (
            lambda: ours().reset().statistic,
            lambda: diagnostic.linear_reset(theirs(), use_f=True).statistic,
        ),
        "cooks_distance": (lambda: ours().cooks_distance(), lambda: influence().cooks_distance[0]),
        "press": (lambda: ours().press(), lambda: influence().ess_press),
        "condition_number": (lambda: ours().condition_number(), lambda: theirs().condition_number),
    }
    for name, (own, peer) in pairs.items():
        yield _job(name, own, {"statsmodels": peer}, 1e-6)
    if len(y) <= 5000:
        peers = {"SciPy": lambda: stats.shapiro(theirs().resid)[0]}
        yield _job("shapiro_wilk", lambda: ours().shapiro_wilk().statistic, peers, 1e-6)
    # statsmodels has no p-value for Durbin-Watson, and refits for each row to find outliers.
    for name in ("durbin_watson", "outliers", "condition_indices", "principal_axes", "summary"):
        yield _alone(f"diagnostics.{name}", lambda name=name: getattr(ours(), name)())
    yield _alone("break_test", lambda: ours().break_test("x1"))
    settings = (X[:, :2] / X[:, :2].std(axis=0)).round()
    yield _alone("lack_of_fit", lambda: lr.ols(settings, y).diagnostics.lack_of_fit())


def _inference(X, y, data, formula):
    design, equations = sm.add_constant(X), "x1 = x2, x3 = 0"
    yield _job(
        "t test",
        lambda: lr.ols(X, y).test("x1 = x2").statistic,
        {"statsmodels": lambda: sm.OLS(y, design).fit().t_test("x1 = x2").tvalue},
    )
    yield _job(
        "F test",
        lambda: lr.ols(X, y).test(*equations.split(", ")).statistic,
        {"statsmodels": lambda: sm.OLS(y, design).fit().f_test(equations).fvalue},
    )
    crossed = "y ~ g + x1 + x2 + g:x1"
    for name, model, kind in (("numbers", formula, 2), *(("crossed", crossed, k) for k in (1, 2))):
        yield _job(
            f"anova of type {kind}, {name}",
            lambda m=model, k=kind: lr.ols(m, data).anova(k)["sum_sq"].sum(),
            {
                "statsmodels": lambda m=model, k=kind: sm.stats.anova_lm(
                    smf.ols(m, data).fit(), typ=k
                )["sum_sq"].sum()
            },
        )
    yield _alone("anova of type 3, crossed", lambda: lr.ols(crossed, data).anova(3))
    yield _alone("means and pairs", lambda: lr.ols(crossed, data).means("g").pairs())
    yield _alone("effect", lambda: lr.ols(crossed, data).effect("x1"))
    yield _alone("optimum", lambda: lr.ols("y ~ poly(x1, x2, degree=2)", data).optimum())
    yield _alone("inverse_predict", lambda: lr.ols("y ~ x1", data).inverse_predict(y[:10]))
    yield _job(
        "standardized",
        lambda: lr.ols(X, y).standardized()["estimate"],
        {"statsmodels": lambda: sm.OLS(stats.zscore(y), stats.zscore(X)).fit().params},
    )


def _box_cox_by_search(design, y):
    """The power alone, with no interval: no peer conditions on the predictors."""
    q, scaled = np.linalg.qr(design)[0], y / stats.gmean(y)

    def rss(power):
        z = stats.boxcox(scaled, power)
        return np.square(z - q @ (z @ q)).sum()

    return optimize.minimize_scalar(rss, bounds=(-5, 5)).x


def _choices(X, y, data):
    design, positive = sm.add_constant(X), (6 + stats.zscore(y)) ** 2.5
    yield _job(
        "boxcox",
        lambda: lr.boxcox(lr.ols(X, positive)).power,
        {"SciPy, the power alone": lambda: _box_cox_by_search(design, positive)},
        1e-3,
    )

    def nested():
        return sm.stats.anova_lm(sm.OLS(y, design[:, :3]).fit(), sm.OLS(y, design).fit())

    yield _job(
        "compare",
        lambda: lr.compare(lr.ols(X[:, :2], y), lr.ols(X, y))["f"].iloc[1],
        {"statsmodels": lambda: nested()["F"].iloc[1]},
    )
    powers = np.vander(stats.zscore(X[:, 0]), 6, increasing=True)
    yield _job(
        "select_degree",
        lambda: lr.select_degree(lr.ols("y ~ x1", data)).table["aic"],
        {"statsmodels": lambda: [sm.OLS(y, powers[:, :k]).fit().aic for k in range(2, 7)]},
    )
    yield _job(
        "leave-one-out validation",
        lambda: lr.cross_validate(lr.ols(X, y), "loo").metrics["mse"],
        {"scikit-learn": lambda: -linear_model.RidgeCV([1e-9]).fit(X, y).best_score_},
    )


def _scores(X, y):
    guess = lr.ols(X, y).fitted.to_numpy()
    measures = {
        "mae": metrics.mean_absolute_error,
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mape": metrics.mean_absolute_percentage_error,
        "r2": metrics.r2_score,
    }
    for name, peer in measures.items():
        yield _job(
            f"metrics.{name}",
            lambda name=name: getattr(lr.metrics, name)(y, guess),
            {"scikit-learn": lambda peer=peer: peer(y, guess)},
        )

    def all_measures():
        predicted = linear_model.LinearRegression().fit(X, y).predict(X)
        return [measure(y, predicted) for measure in measures.values()]

    peers = {"scikit-learn": all_measures}
    yield _job("fit.metrics", lambda: lr.ols(X, y).metrics().drop("smape"), peers)
    yield _job(
        "LinearRegressor",
        lambda: LinearRegressor().fit(X, y).predict(X),
        {"scikit-learn": lambda: linear_model.LinearRegression().fit(X, y).predict(X)},
    )


def _tables(X, y, data):
    numbers = data.drop(columns="g")
    for method in ("pearson", "spearman", "kendall"):
        some = numbers.iloc[:, :3] if method == "kendall" else numbers
        yield _job(
            f"correlations, {method}",
            lambda some=some, method=method: lr.correlations(some, method).r,
            {"pandas, r alone": lambda some=some, method=method: some.corr(method)},
        )
    yield _job(
        "train_test_split",
        lambda: len(lr.train_test_split(X, y, test_size=0.2)[1]),
        {"scikit-learn": lambda: len(model_selection.train_test_split(X, y, test_size=0.2)[1])},
    )
    terms = "~ g * x1 + x2 + I(x3 ** 2)"
    makers = {"patsy": patsy.dmatrix, "formulaic": formulaic.model_matrix}
    peers = {name: Contender(lambda f=f: f(terms, data), np.sum) for name, f in makers.items()}
    peers["formulaic"].answer = _total
    yield _job("design_matrix", Contender(lambda: lr.design_matrix(terms, data), _total), peers)
    centring = preprocessing.StandardScaler(with_std=False)
    yield _job("center", lambda: lr.center(X), {"scikit-learn": lambda: centring.fit_transform(X)})
    expansion = preprocessing.PolynomialFeatures(2, include_bias=False)
    yield _job(
        "polynomial",
        Contender(lambda: lr.polynomial(X, 2), _total),
        {"scikit-learn": Contender(lambda: expansion.fit_transform(X), _total)},
    )
    knots = np.quantile(X[:, 0], [0.25, 0.5, 0.75]).tolist()
    hinges = " + ".join(["0 + x1", *(f"np.maximum(x1 - {knot!r}, 0)" for knot in knots)])
    peers = {"patsy": lambda: patsy.dmatrix(hinges, data)}
    yield _job("piecewise", lambda: lr.piecewise(X[:, 0], knots), peers)


def _total(matrix):
    """Peers order the columns differently."""
    return np.asarray(matrix).sum()


def jobs_of_size(n, seed):
    X, y = regression(n, PREDICTORS, seed)
    data, _, formula = as_frames(X, y)
    data["g"] = pd.Categorical(np.random.default_rng(seed).choice(list("abcd"), n))
    yield from _diagnostics(X, y)
    yield from _inference(X, y, data, formula)
    yield from _choices(X, y, data)
    yield from _scores(X, y)
    yield from _tables(X, y, data)


def surface_jobs(seed):
    for n in SIZES:
        for job in jobs_of_size(n, seed):
            job.name = f"{job.name}, {n:,} rows"
            yield job
