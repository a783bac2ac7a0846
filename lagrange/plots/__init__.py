"""Pictures of models and fits. Only drawing needs matplotlib, which is the extra [plot]."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lagrange.plots.lessons import plot_bias_variance, plot_losses

__all__ = ["plot_bias_variance", "plot_losses"]


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that a model's pictures never wait for the code that learns."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.lessons"), name)
