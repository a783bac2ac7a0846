"""Learning from a table with any model that says how it predicts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lagrange.learn.estimators import Classifier, Regressor
    from lagrange.learn.kernel_text import kernel_dual
    from lagrange.learn.ridge import RidgeStatistics, penalty_weight, squared_radius

__all__ = ["Classifier", "Regressor", "RidgeStatistics", "kernel_dual", "penalty_weight", "squared_radius"]

# Each name is imported on first use, so that a kernel dual never waits for scikit-learn.
_HOMES = {
    "Classifier": "estimators",
    "Regressor": "estimators",
    "RidgeStatistics": "ridge",
    "kernel_dual": "kernel_text",
    "penalty_weight": "ridge",
    "squared_radius": "ridge",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
