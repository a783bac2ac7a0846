"""Learning from a table with any model that says how it predicts."""

from typing import TYPE_CHECKING

from lagrange.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from lagrange.learn.estimators import Classifier, OutlierDetector, Regressor
    from lagrange.learn.kernel_text import kernel_dual
    from lagrange.learn.ridge import RidgeStatistics, penalty_weight, squared_radius

__all__ = [
    "Classifier",
    "OutlierDetector",
    "Regressor",
    "RidgeStatistics",
    "kernel_dual",
    "penalty_weight",
    "squared_radius",
]

# Each name is imported on first use, so that a kernel dual never waits for scikit-learn.
_MODULES = {
    "Classifier": "estimators",
    "OutlierDetector": "estimators",
    "Regressor": "estimators",
    "RidgeStatistics": "ridge",
    "kernel_dual": "kernel_text",
    "penalty_weight": "ridge",
    "squared_radius": "ridge",
}
__getattr__ = lazy_exports(__name__, _MODULES)
