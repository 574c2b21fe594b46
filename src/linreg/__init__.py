"""Exact, fast linear regression for pandas tables and NumPy arrays.

Start with `ols`, which returns a `Fit`.
"""

import importlib
from typing import TYPE_CHECKING

from linreg import metrics
from linreg.covariance.cluster import Cluster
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
from linreg.fit.diagnostics import Diagnostics
from linreg.fit.fit import Fit
from linreg.inference.result import HypothesisTest
from linreg.prediction.means import Means
from linreg.prediction.optimum import Optimum
from linreg.report.checkup import Checkup
from linreg.report.report import Report

if TYPE_CHECKING:
    from linreg.estimators.loading import from_json
    from linreg.estimators.robust.call import rlm
    from linreg.estimators.segmented.call import segmented
    from linreg.estimators.streaming.call import ols_stream
    from linreg.fit.plots import Plots
    from linreg.many.fits import Fits
    from linreg.many.groups import ols_by
    from linreg.many.windows import rolling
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
    from linreg.validation.cross_validation import CrossValidation, cross_validate
    from linreg.validation.splitting import train_test_split

__version__ = "0.2.0"

__all__ = [
    "HAC",
    "ArgumentError",
    "BoxCox",
    "Centered",
    "Checkup",
    "Cluster",
    "Correlations",
    "CrossValidation",
    "DataError",
    "DataWarning",
    "Design",
    "DesignMatrix",
    "Diagnostics",
    "Fit",
    "Fits",
    "FormulaError",
    "HypothesisTest",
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
    "metrics",
    "ols",
    "ols_by",
    "ols_stream",
    "piecewise",
    "plot_fits",
    "polynomial",
    "rlm",
    "rolling",
    "segmented",
    "select_degree",
    "stepwise",
    "table",
    "train_test_split",
]

# Loaded on first use, so that a program that only fits does not wait for the rest.
_HOMES = {
    "BoxCox": "selection.box_cox",
    "boxcox": "selection.box_cox",
    "center": "tools.builders",
    "piecewise": "tools.builders",
    "polynomial": "tools.builders",
    "Correlations": "tools.correlation",
    "correlations": "tools.correlation",
    "Centered": "tools.centered",
    "DesignMatrix": "tools.design_matrix",
    "design_matrix": "tools.design_matrix",
    "Plots": "fit.plots",
    "Fits": "many.fits",
    "ols_by": "many.groups",
    "rolling": "many.windows",
    "plot_fits": "tools.plot_fits",
    "from_json": "estimators.loading",
    "rlm": "estimators.robust.call",
    "segmented": "estimators.segmented.call",
    "select_degree": "selection.degree",
    "Selection": "selection.result",
    "stepwise": "selection.steps",
    "best_subsets": "selection.subsets",
    "ols_stream": "estimators.streaming.call",
    "table": "tools.table",
    "compare": "validation.comparison",
    "CrossValidation": "validation.cross_validation",
    "cross_validate": "validation.cross_validation",
    "train_test_split": "validation.splitting",
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'linreg' has no attribute {name!r}", name=name)
        found = globals()[name] = getattr(importlib.import_module(f"linreg.{_HOMES[name]}"), name)
        return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
