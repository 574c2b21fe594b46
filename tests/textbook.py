"""One model, and what each estimator should make of it, by dense formulas that use no linreg."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import integrate, optimize, signal, stats

FORMULA = "y ~ x + t + hinge(t, 5) + z + I(z^2) + g"
SHRINKAGE = 0.6
QUANTILE = 0.437  # no count of rows times this is whole, so its solutions are unique


def sample(seed, n=80):
    """Each setting of the predictors comes twice, and the line bends and jumps along x."""
    random = np.random.default_rng(seed)
    x, t, z = np.tile(random.uniform(1, 9, (3, n // 2)), 2)
    g = np.tile(np.resize(list("aabc"), n // 2), 2)
    y = 20 + x + 3 * np.maximum(x - 5, 0) + 6 * (x > 5) + t + z * (5 - z / 2) + 2 * (g == "b")
    columns = {"x": x, "t": t, "z": z, "g": g, "y": y + random.standard_t(6, n) / 2}
    firm, noise = random.permutation(n) % 20, random.normal(0, 0.2, (3, n))
    instruments = {"u": noise[0] + (g == "b"), "v": noise[1] + (g == "c"), "w": noise[2]}
    return pd.DataFrame(columns).assign(firm=firm, **instruments)


def plain_columns(d):
    columns = {"Intercept": 1.0, "x": d.x, "t": d.t, "hinge(t, 5)": np.maximum(d.t - 5, 0)}
    columns |= {"z": d.z, "I(z^2)": d.z**2, "g[b]": d.g == "b", "g[c]": d.g == "c"}
    return pd.DataFrame(columns).astype(float)


def solve(X, y):
    return np.linalg.lstsq(np.asarray(X), np.asarray(y), rcond=None)[0]


def left_over(X, y):
    return np.asarray(y) - np.asarray(X) @ solve(X, y)


def rss(X, y):
    return np.sum(left_over(X, y) ** 2)


@dataclass
class Textbook:
    """An estimate. Its covariance is ``spread``² (J'J)⁻¹, and NaN stands for what it lacks."""

    data: pd.DataFrame
    b: np.ndarray
    sigma: float = np.nan
    spread: float = np.nan
    columns: Callable = plain_columns
    """A table's design. Columns beyond ``b`` are derivatives by other parameters."""
    knots: list = field(default_factory=list)
    weights: np.ndarray | None = None
    instruments: np.ndarray | None = None
    """If there are any, J is the design's fit on them."""
    q: float | None = None
    effective: float | None = None
    """The number of parameters, if a penalty lessens it."""

    def __post_init__(self):
        self.y, self.J = self.data.y.to_numpy(), self.columns(self.data).to_numpy()
        self.n, self.p = len(self.y), len(self.b)
        self.X, self.k = self.J[:, : self.p], self.effective or self.p + len(self.knots)
        if self.instruments is not None:
            self.J = self.instruments @ solve(self.instruments, self.J)
        self.df, self.fitted = self.n - self.k, self.X @ self.b
        self.df_tests, self.e = self.df, self.y - self.fitted
        self.rss, self.tss = self.e @ self.e, self.n * self.y.var()
        self.bread = np.linalg.inv(self.J.T @ self.J)
        self.V = self.spread**2 * self.bread
        self.se = np.sqrt(np.diag(self.V))[: self.p]
        self.h = np.sum(self.J @ self.bread * self.J, axis=1)
        self.loglik = stats.norm.logpdf(self.e, scale=np.sqrt(self.rss / self.n)).sum()
        self.innovations, self.counted = self.e, self.k  # what checks and criteria read

    def at(self, **values):
        """Rows of the design, with other numbers at their means."""
        held = self.data[["x", "t", "z"]].mean().to_dict() | {"g": "a"} | values
        arrays = np.broadcast_arrays(*map(np.atleast_1d, held.values()))
        return self.columns(pd.DataFrame(dict(zip(held, arrays, strict=True)))).to_numpy()

    def mean(self, rows):
        return np.asarray(rows)[:, : self.p] @ self.b

    def table(self, rows, noise=0.0):
        """`tidy` for these combinations of the coefficients."""
        estimate, se = self.mean(rows), np.sqrt(np.sum(rows @ self.V * rows, axis=1) + noise**2)
        t, margin = estimate / se, stats.t.ppf(0.975, self.df_tests) * se
        columns = {"estimate": estimate, "se": se, "t": t}
        columns |= {"p_value": 2 * stats.t.sf(abs(t), self.df_tests)}
        return pd.DataFrame(columns | {"lower": estimate - margin, "upper": estimate + margin})

    @cached_property
    def tidy(self):
        table = self.table(np.eye(len(self.V))[: self.p])
        table.loc[len(plain_columns(self.data).columns) :, "p_value"] = np.nan  # found by search
        return table

    def wald(self, columns):
        b = self.b[columns]
        f = b @ np.linalg.solve(self.V[np.ix_(columns, columns)], b) / len(b)
        return f, stats.f.sf(f, len(b), self.df_tests)

    def sandwich(self, pairs, factor=1.0):
        """Standard errors, if ``pairs`` (n, n) weighs each product of two rows' scores."""
        scores = self.J * self.e[:, None] @ self.bread
        return np.sqrt(factor * np.diag(scores.T @ pairs @ scores))[: self.p]

    def adjusted_sandwich(self, same, power):
        """Clustered errors, from residuals times this power of each cluster's block of I - H."""
        values, vectors = np.linalg.eigh(np.eye(self.n) - self.J @ self.bread @ self.J.T * same)
        scores = self.J * (vectors * values**power @ vectors.T @ self.e)[:, None] @ self.bread
        return np.sqrt(np.diag(scores.T @ same @ scores))[: self.p]

    @cached_property
    def influence(self):
        h, rank = self.h, self.J.shape[1]
        without = np.sqrt((self.rss - self.e**2 / (1 - h)) / (self.df - 1))
        standard, student = (self.e / (s * np.sqrt(1 - h)) for s in (self.sigma, without))
        columns = {"leverage": h, "std_residual": standard, "student_residual": student}
        columns["cooks_distance"] = standard**2 * h / (1 - h) / rank
        columns["dffits"] = student * np.sqrt(h / (1 - h))
        columns["covratio"] = (without / self.sigma) ** (2 * rank) / (1 - h)
        return pd.DataFrame(columns)

    def dfbetas(self):
        moves = (
            self.J
            @ self.bread
            * (self.influence.student_residual / np.sqrt(1 - self.h)).values[:, None]
        )
        return (moves / np.sqrt(np.diag(self.bread)))[:, : self.p]

    def gain(self, added):
        """The F ratio for adding columns to the linearised model."""
        after, count = rss(np.c_[self.J, added], self.e), added.shape[1]
        return (self.rss - after) / count / (after / (self.df - count))

    def score(self, columns, values):
        """n R² of these values on the columns, which span a constant."""
        return self.n - rss(columns, values) / values.var()

    def breusch_godfrey(self):
        return self.score(np.c_[self.J, np.r_[0, self.e[:-1]]], self.e)

    def durbin_watson(self):
        """d and its two-sided p-value, by Imhof's integral."""
        d = np.sum(np.diff(self.e) ** 2) / self.rss
        rest = np.linalg.svd(self.J)[0][:, self.J.shape[1] :]
        roots = np.linalg.svd(np.diff(rest, axis=0), compute_uv=False) ** 2 - d

        def wave(u):
            return (
                np.sin(np.arctan(roots * u).sum() / 2) / u / np.prod(np.hypot(1, roots * u) ** 0.5)
            )

        return d, 1 - 2 * abs(integrate.quad(wave, 0, np.inf)[0]) / np.pi


def least_squares(data, columns=plain_columns, knots=(), hidden=0):
    X = columns(data).to_numpy()
    X = X[:, : X.shape[1] - hidden]
    sigma = np.sqrt(rss(X, data.y) / (len(X) - X.shape[1] - len(knots)))
    return Textbook(data, solve(X, data.y), sigma, sigma, columns, list(knots))


def two_stage(data):
    """With u, v and w as the instruments of g."""
    X = plain_columns(data).to_numpy()
    W = np.c_[X[:, :-2], data[["u", "v", "w"]]]
    b = solve(W @ solve(W, X), data.y)
    sigma = np.sqrt(np.sum((data.y - X @ b) ** 2) / (len(X) - len(b)))
    return Textbook(data, b, sigma, sigma, instruments=W)


def huber(data):
    """Reweighted least squares, with Huber's small-sample correction of the errors."""
    X, y = plain_columns(data).to_numpy(), data.y.to_numpy()
    (n, p), weights = X.shape, np.ones(len(y))
    for _ in range(100):
        b = solve(X * weights[:, None] ** 0.5, y * weights**0.5)
        e = y - X @ b
        scale = np.median(abs(e)) / 0.6745
        weights = np.minimum(1, 1.345 * scale / abs(e))
    slopes = weights == 1
    correction = 1 + p * slopes.var(ddof=1) / (n * slopes.mean() ** 2)
    spread = np.sqrt(np.sum((weights * e) ** 2) / (n - p)) * correction / slopes.mean()
    return Textbook(data, b, scale, spread, weights=weights)


def least_check_loss(X, y, q, weights=1.0):
    """The coefficients, as the multipliers of the dual linear program."""
    limits = np.outer(np.ones(len(y)) * weights, [q - 1, q])
    return -optimize.linprog(-y, A_eq=X.T, b_eq=np.zeros(X.shape[1]), bounds=limits).eqlin.marginals


def quantile(data, q=QUANTILE):
    """With Hendricks and Koenker's sandwich, at Hall and Sheather's bandwidth."""
    X, y, z = plain_columns(data).to_numpy(), data.y.to_numpy(), stats.norm.ppf(q)
    h = (stats.norm.ppf(0.975) ** 2 * 1.5 * stats.norm.pdf(z) ** 2 / (2 * z**2 + 1) / len(y)) ** (
        1 / 3
    )
    low, b, high = (least_check_loss(X, y, each) for each in (q - h, q, q + h))
    gaps, sizes = X @ (high - low), abs(y - X @ b)
    bread = np.linalg.inv(X.T * np.where(gaps > 1e-9, 2 * h / np.maximum(gaps, 1e-9), 0) @ X)
    book = Textbook(data, b, np.median(sizes[sizes > 1e-9]) / 0.6745, q=q)
    book.V = q * (1 - q) * bread @ X.T @ X @ bread
    book.se = np.sqrt(np.diag(book.V))
    return book


def ar_covariance(ar, times):
    """That of an autoregression at these whole times, from its moving-average weights."""
    weights = signal.lfilter([1], [1, *np.negative(ar)], np.eye(1, 2000)[0])
    times = np.asarray(times, int)
    return signal.correlate(weights, weights)[1999:][abs(np.subtract.outer(times, times))]


def autoregressive(data):
    """AR(1) errors by maximum likelihood. The rows' labels are their times."""
    X, y, n = plain_columns(data).to_numpy(), data.y.to_numpy(), len(data)

    def given(rho):
        root = np.linalg.cholesky(rho ** abs(np.subtract.outer(*[data.index.to_numpy()] * 2)))
        J, z = np.linalg.solve(root, X), np.linalg.solve(root, y)
        e = left_over(J, z)
        loglik = stats.norm.logpdf(e, scale=np.sqrt(e @ e / n)).sum() - np.log(np.diag(root)).sum()
        return loglik, J, z, e

    rho = optimize.brentq(lambda r: given(r + 1e-5)[0] - given(r - 1e-5)[0], -0.9, 0.9)
    loglik, J, z, e = given(rho)
    book = Textbook(data, solve(J, z), np.sqrt(e @ e / n))
    book.V = np.linalg.inv(J.T @ J) * (e @ e) / book.df
    book.se, book.loglik, book.innovations, book.counted = np.diag(book.V) ** 0.5, loglik, e, 9

    def restricted(ar):
        root = np.linalg.cholesky(ar_covariance(ar, data.index.to_numpy()))
        sizes = abs(np.linalg.qr(np.linalg.solve(root, np.c_[X, y]), "r").diagonal())
        return 2 * np.log([*root.diagonal(), *sizes[:-1]]).sum() + 2 * book.df * np.log(sizes[-1])

    def least(order):
        return optimize.minimize(restricted, np.zeros(order), bounds=[(-0.45, 0.45)] * order).fun

    book.breusch_godfrey = lambda: least(1) - least(2)
    return book


def mm(data):
    """The least S-scale by reweighting from random starts, then the bisquare at that scale."""
    X, y = plain_columns(data).to_numpy(), data.y.to_numpy()
    (n, p), random = X.shape, np.random.default_rng(0)

    def inside(e, reach):
        return np.maximum(1 - (e / reach) ** 2, 0)

    def reweighted(e, reach):
        weighted = X.T * inside(e, reach)[:, None] ** 2
        return y - (np.linalg.pinv(weighted @ X) @ (weighted @ y)[..., None])[..., 0] @ X.T

    sets = random.random((300, n)).argsort(axis=1)[:, : p + 2]
    e0, s = y - (X @ np.linalg.pinv(X[sets]) @ y[sets, None])[..., 0], np.full((300, 1), 2.0)
    for step in range(600):
        s *= np.sqrt(np.sum(1 - inside(e0, 1.54764 * s) ** 3, 1, keepdims=True) * 2 / (n - p))
        e0, best = reweighted(e0, 1.54764 * s), s[:, 0].argsort()[: 300 if step < 15 else 5]
        e0, s = e0[best], s[best]
    e, e0, s = e0[:1], e0[0], s[0, 0]
    for _ in range(200):
        e = reweighted(e, 4.685061 * s)
    u, left, left0 = e[0] / s, inside(e[0], 4.685061 * s), inside(e0, 1.54764 * s)
    psi, slope, rho = u * left**2, left * (5 * left - 4), 1 - left0**3
    A = s * np.linalg.inv(X.T * slope @ X)
    a, c = A @ X.T @ (slope * u) / np.sum(6 * left0**2 * (1 - left0)), A @ X.T @ (psi * rho)
    book = Textbook(data, solve(X, y - e[0]), s, weights=left**2)
    book.V = A @ (X.T * psi**2 @ X) @ A - np.outer(a, c) - np.outer(c, a)
    book.V += np.sum(rho**2 - 0.25) * np.outer(a, a)
    book.df_tests = n // p
    book.se = np.sqrt(np.diag(book.V))
    return book


def _broken_at(knot):
    return lambda d: plain_columns(d).assign(
        hinge=np.maximum(d.x - knot, 0), jump=1.0 * (d.x > knot)
    )


def _gaps(data):
    """The middle of each gap between values of x, away from the ends."""
    values = np.unique(data.x)[4:-4]
    return (values[1:] + values[:-1]) / 2


def jump(data):
    knot = min(_gaps(data), key=lambda at: rss(_broken_at(at)(data), data.y))
    return least_squares(data, _broken_at(knot), [knot])


def bend(data):
    """The best knot is a value of x, or where the two lines that suit some gap cross (Hudson)."""
    X, x, places = plain_columns(data).to_numpy(), data.x.to_numpy(), [*np.unique(data.x)]
    for at in _gaps(data):
        *_, slope, step = solve(np.c_[X, np.maximum(x - at, 0), x > at], data.y)
        places.append(at - step / slope)
    knot = min(places, key=lambda at: rss(np.c_[X, np.maximum(x - at, 0)], data.y))
    return least_squares(data, _broken_at(knot), [knot], hidden=1)


def _penalized(data, slopes_and_df):
    """From a function of the correlations, and the standardised columns' covariances with y."""
    X, y = plain_columns(data).to_numpy()[:, 1:], data.y.to_numpy()
    slopes, df = slopes_and_df(np.corrcoef(X.T), stats.zscore(X).T @ y / len(y))
    slopes = slopes / X.std(0)
    e = y - X @ slopes
    sigma = e.std() * np.sqrt(len(y) / (len(y) - df - 1))
    return Textbook(data, np.r_[e.mean(), slopes], sigma, effective=df + 1)


def ridge(data, penalty=0.01):
    def closed_form(R, c):
        inverse = np.linalg.inv(R + penalty * np.eye(len(R)))
        return inverse @ c, np.trace(inverse @ R)

    return _penalized(data, closed_form)


def lasso(data, penalty=0.01):
    """By its dual: least squares in the columns' covariances with the residuals, within bounds."""

    def dual(R, c):
        root = np.linalg.inv(np.linalg.cholesky(R))
        found = optimize.lsq_linear(root, root @ c, (-penalty, penalty), "bvls", tol=1e-14)
        return np.linalg.solve(R, c - found.x), np.count_nonzero(found.active_mask)

    return _penalized(data, dual)


def shrunken(data):
    """Least squares, with every fitted value drawn towards the mean."""
    X, y = plain_columns(data), data.y
    return Textbook(data, solve(X, y.mean() + SHRINKAGE * (y - y.mean())))
