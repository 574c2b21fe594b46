"""Exact, fast linear regression for pandas tables and NumPy arrays.

Start with `ols`, which returns a `Fit`.
"""

import importlib
from typing import TYPE_CHECKING

from linreg import metrics
from linreg.covariance.bootstrap import Bootstrap
from linreg.covariance.cluster import Cluster
from linreg.covariance.driscoll_kraay import DriscollKraay
from linreg.covariance.hac import HAC
from linreg.design.design import Design
from linreg.errors import (
    ArgumentError,
    DataError,
    DataWarning,
    FormulaError,
    LinregError,
    LinregWarning,
    MissingExtraError,
    ModelError,
    ModelWarning,
    OptionError,
    PredictionWarning,
)
from linreg.estimators.ols.call import ols
from linreg.fit.fit import Fit
from linreg.inference.result import HypothesisTest
from linreg.prediction.marginal.means import Means
from linreg.prediction.optimum import Optimum
from linreg.report.document import Latex
from linreg.report.report import Report

if TYPE_CHECKING:
    from linreg.estimators.gls.call import gls
    from linreg.estimators.iv.call import iv
    from linreg.estimators.loading import from_json
    from linreg.estimators.penalized.call import lasso, ridge
    from linreg.estimators.quantile.call import quantreg
    from linreg.estimators.robust.call import rlm
    from linreg.estimators.segmented.call import segmented
    from linreg.estimators.streaming.call import ols_stream
    from linreg.fit.diagnostics import Diagnostics
    from linreg.fit.plots import Plots
    from linreg.many.each import ols_each
    from linreg.many.fits import Fits
    from linreg.many.groups import ols_by
    from linreg.many.windows import rolling
    from linreg.report.checkup import Checkup
    from linreg.selection.box_cox import BoxCox, boxcox
    from linreg.selection.degree import select_degree
    from linreg.selection.result import Selection
    from linreg.selection.steps import stepwise
    from linreg.selection.subsets import best_subsets
    from linreg.tools.builders import center, piecewise, polynomial
    from linreg.tools.centered import Centered
    from linreg.tools.correlation import Correlations, correlations
    from linreg.tools.design_matrix import DesignMatrix, design_matrix
    from linreg.tools.plot_fits import plot_fits
    from linreg.tools.table import table
    from linreg.validation.comparison import compare
    from linreg.validation.cross_validation import cross_validate
    from linreg.validation.paired import CrossValidations
    from linreg.validation.result import CrossValidation
    from linreg.validation.splitting import train_test_split

__version__ = "0.3.0"

__all__ = [
    "HAC",
    "ArgumentError",
    "Bootstrap",
    "BoxCox",
    "Centered",
    "Checkup",
    "Cluster",
    "Correlations",
    "CrossValidation",
    "CrossValidations",
    "DataError",
    "DataWarning",
    "Design",
    "DesignMatrix",
    "Diagnostics",
    "DriscollKraay",
    "Fit",
    "Fits",
    "FormulaError",
    "HypothesisTest",
    "Latex",
    "LinregError",
    "LinregWarning",
    "Means",
    "MissingExtraError",
    "ModelError",
    "ModelWarning",
    "Optimum",
    "OptionError",
    "Plots",
    "PredictionWarning",
    "Report",
    "Selection",
    "best_subsets",
    "boxcox",
    "center",
    "compare",
    "correlations",
    "cross_validate",
    "design_matrix",
    "from_json",
    "gls",
    "iv",
    "lasso",
    "metrics",
    "ols",
    "ols_by",
    "ols_each",
    "ols_stream",
    "piecewise",
    "plot_fits",
    "polynomial",
    "quantreg",
    "ridge",
    "rlm",
    "rolling",
    "segmented",
    "select_degree",
    "stepwise",
    "table",
    "train_test_split",
]

# Loaded on first use, so that a program that only fits does not wait for the rest.
_LAZY = {
    "estimators.gls.call": ["gls"],
    "estimators.iv.call": ["iv"],
    "estimators.loading": ["from_json"],
    "estimators.penalized.call": ["lasso", "ridge"],
    "estimators.quantile.call": ["quantreg"],
    "estimators.robust.call": ["rlm"],
    "estimators.segmented.call": ["segmented"],
    "estimators.streaming.call": ["ols_stream"],
    "fit.diagnostics": ["Diagnostics"],
    "fit.plots": ["Plots"],
    "many.each": ["ols_each"],
    "many.fits": ["Fits"],
    "many.groups": ["ols_by"],
    "many.windows": ["rolling"],
    "report.checkup": ["Checkup"],
    "selection.box_cox": ["BoxCox", "boxcox"],
    "selection.degree": ["select_degree"],
    "selection.result": ["Selection"],
    "selection.steps": ["stepwise"],
    "selection.subsets": ["best_subsets"],
    "tools.builders": ["center", "piecewise", "polynomial"],
    "tools.centered": ["Centered"],
    "tools.correlation": ["Correlations", "correlations"],
    "tools.design_matrix": ["DesignMatrix", "design_matrix"],
    "tools.plot_fits": ["plot_fits"],
    "tools.table": ["table"],
    "validation.comparison": ["compare"],
    "validation.cross_validation": ["cross_validate"],
    "validation.paired": ["CrossValidations"],
    "validation.result": ["CrossValidation"],
    "validation.splitting": ["train_test_split"],
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"linreg.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'linreg' has no attribute {name!r}", name=name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
