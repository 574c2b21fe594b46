"""Data sets with one planted fault each. Run as a module, it prints how often each is named first.

python -m tests.diagnostics.planted RUNS FIRST_SEED [ROWS ...]
"""

import sys

import numpy as np
import pandas as pd

import linreg as lr
from linreg.diagnostics.checkup.verdicts import diagnose, problems

LENGTHS = 25, 50, 100, 1000, 10_000
# The assumption that each fault breaks.
FAULTS = {
    "none": None,
    "curve": "linearity",
    "curve in sorted rows": "linearity",
    "missing interaction": "linearity",
    "funnel": "equal variance",
    "AR errors": "independence",
    "AR errors about a trend": "independence",
    "one outlier": "influence",
    "scattered outliers": "influence",
    "masked outliers": "influence",
    "skew": "normality",
    "collinearity": "collinearity",
}


def planted(fault, n, seed):
    """A fit to two to four predictors, each normal or uniform, and at times a factor.

    Faults are larger in short tables, where a small one cannot be seen by any test.
    """
    random = np.random.default_rng([seed, n])
    count, strength = random.integers(2, 3 if n < 50 else 5), (100 / min(n, 1000)) ** 0.5
    x = np.array(
        [
            random.normal(size=n) if random.random() < 0.5 else random.uniform(-1.7, 1.7, n)
            for _ in range(count)
        ]
    )
    x[1] += 0.3 * x[0]
    slopes = random.uniform(1, 2, count) * random.choice([-1, 1], count)
    errors = random.normal(size=n)
    if fault == "curve in sorted rows":
        x = x[:, np.argsort(x[0])]
    if fault == "AR errors about a trend":
        x[0] = np.linspace(-1.7, 1.7, n)
    if fault.startswith("curve"):
        errors += 0.9 * strength * x[0] ** 2
    if fault == "missing interaction":
        errors += 0.9 * strength * x[0] * x[1]
    if fault == "funnel":
        mean = slopes @ x
        errors *= np.exp(0.65 * strength * mean / mean.std())
    if fault.startswith("AR errors"):
        # Without a trend, a correlation under 0.2 harms no slope's error, and is called slight.
        rho = np.clip(0.6 * strength, 0 if "trend" in fault else 0.3, 0.9)
        errors[0] /= (1 - rho**2) ** 0.5
        for t in range(1, n):
            errors[t] += rho * errors[t - 1]
    if fault == "one outlier":
        row = random.integers(n)
        x[0, row], errors[row] = random.uniform(0, 5), max(10, 0.4 * n**0.5)
    if fault == "scattered outliers":
        rows = random.choice(n, round(n * random.uniform(0.06, 0.12)), replace=False)
        errors[rows] += random.uniform(7, 14, len(rows))
    if fault == "masked outliers":
        rows = random.choice(n, round(n * random.uniform(0.08, 0.2)), replace=False)
        x[0, rows] = random.normal(6, 0.3, len(rows))
        errors[rows] -= 10
    if fault == "skew":
        errors = np.exp(min(0.8 * strength, 1.25) * errors)
    if fault == "collinearity":
        x[1] = x[0] + random.normal(0, 0.15, n)
    data = pd.DataFrame({f"x{j}": each for j, each in enumerate(x)}).assign(y=slopes @ x + errors)
    if n >= 50 and random.random() < 0.5:
        levels = random.permutation(n) % 3
        data = data.assign(g=np.array(list("abc"))[levels], y=data.y + 0.5 * levels)
    return lr.ols("y ~ .", data)


def named_first(fault, n, seeds):
    """The share of data sets whose first problem is the fault, or which have none if it is none."""
    found = (problems(diagnose(planted(fault, n, seed)._state)) for seed in seeds)
    return np.mean([next(iter(each), None) == FAULTS[fault] for each in found])


if __name__ == "__main__":
    runs, first, *lengths = map(int, sys.argv[1:])
    lengths = lengths or LENGTHS
    print("| fault |", " | ".join(f"{n:,} rows" for n in lengths), "|")
    for fault in FAULTS:
        shares = (named_first(fault, n, range(first, first + runs)) for n in lengths)
        print(f"| {fault} |", " | ".join(f"{share:.0%}" for share in shares), "|", flush=True)
