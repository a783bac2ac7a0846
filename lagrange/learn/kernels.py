"""Kernels, and the Gram matrices that they give."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import linalg, sparse

from lagrange.errors import LagrangeError
from lagrange.evaluation.definiteness import gram_tolerance, has_cholesky_factor
from lagrange.evaluation.memory import require_room
from lagrange.evaluation.operands import Array, Positions
from lagrange.option_names import option

Function = Callable[[Any, Any], Any]

OPTIONS = {"linear": (), "poly": ("gamma", "degree", "coef0"), "rbf": ("gamma", "sigma"), "precomputed": ()}
OPTION_NAMES = ("gamma", "sigma", "degree", "coef0")
GAMMA_RULES = ("scale", "auto")
"""These are scikit-learn's names for 1/(p*variance) and 1/p, with p features. A kernel with no gamma ignores them."""

_DIAGONAL_BLOCK = 64
_BYTES_AN_ENTRY = 160
"""An entry of a Gram matrix takes about this much memory, with the solver's copies."""


def dense(matrix: Any) -> Array:
    if sparse.issparse(matrix):
        require_room("the table, with its zeros written out,", matrix.shape, None)
        matrix = matrix.toarray()
    return np.asarray(matrix, dtype=float)


@dataclass(frozen=True)
class Kernel:
    """The poly kernel is (gamma*x'z + coef0)^degree, and rbf is exp(-gamma*|x - z|^2) with gamma = 1/(2*sigma^2)."""

    kind: str | Function = "linear"
    gamma: float | str | None = None
    sigma: float | None = None
    degree: float | None = None
    coef0: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.kind) and not (isinstance(self.kind, str) and self.kind in OPTIONS):
            raise LagrangeError(f"there is no kernel called {self.kind!s:.40}", f"use one of: {', '.join(OPTIONS)}")
        for name in OPTION_NAMES:
            value, rules = getattr(self, name), GAMMA_RULES if name == "gamma" else ()
            if value is not None and not isinstance(value, Real) and not (isinstance(value, str) and value in rules):
                wanted = "a positive number, scale or auto" if rules else "a number"
                raise LagrangeError(f"the kernel's {name} is {value!r:.40}", f"give {wanted}")
        for name, value in self.options.items():
            if name not in self.takes:
                takers = " or ".join(kind for kind, takes in OPTIONS.items() if name in takes)
                given = option("set", f"{name}=VALUE", python=f'params={{"{name}": VALUE}}')
                raise LagrangeError(
                    f"the {self.name} kernel has no {name}",
                    f"choose the kernel {takers}; a param of the model is given with  {given}",
                )
            if not math.isfinite(value) or (name != "coef0" and value <= 0) or (name == "degree" and value % 1):
                wanted = {"degree": "a whole number from 1", "coef0": "a finite number"}.get(name, "a positive number")
                raise LagrangeError(f"the kernel's {name} is {value:g}", f"give {wanted}")
        if self.gamma is not None and self.sigma is not None:
            raise LagrangeError("both gamma and sigma give the kernel's width", "keep one; gamma = 1/(2*sigma^2)")

    def __str__(self) -> str:
        return ", ".join([f"{self.name} kernel", *(f"{name} = {value:g}" for name, value in self.options.items())])

    @property
    def name(self) -> str:
        return self.kind if isinstance(self.kind, str) else "custom"

    @property
    def takes(self) -> tuple[str, ...]:
        return OPTIONS.get(self.name, ())

    @property
    def options(self) -> dict[str, float]:
        """Return the options that are given as numbers."""
        given = {name: getattr(self, name) for name in OPTION_NAMES}
        return {name: value for name, value in given.items() if value is not None and not isinstance(value, str)}

    @property
    def implicit(self) -> bool:
        """Return False for the linear kernel, which is the model as it is written and needs no Gram matrix."""
        return self.kind != "linear"

    def settled(self, features: Any) -> Kernel:
        """Return the kernel with all its options given; gamma is by default 1/(p*variance), as in scikit-learn."""
        if not self.takes:
            return replace(self, gamma=None)
        gamma = self.options.get("gamma")
        if self.sigma is not None:
            gamma = 0.5 / self.sigma / self.sigma
        elif self.gamma == "auto":
            gamma = 1 / features.shape[1]
        elif gamma is None:
            spread = (
                (features * features).mean() - features.mean() ** 2 if sparse.issparse(features) else features.var()
            )
            gamma = 1 / (features.shape[1] * float(spread)) if spread > 0 else 1.0
        if self.kind == "rbf":
            return Kernel("rbf", gamma)
        return replace(self, gamma=gamma, degree=self.degree or 3, coef0=1.0 if self.coef0 is None else self.coef0)

    def anchors(self, features: Any, rows: Positions) -> Any:
        """Return what `between` needs of these samples: their features, or their columns in a precomputed table."""
        return rows[:, None] if self.kind == "precomputed" else features[rows]

    def samples(self, anchors: Any, features: Any) -> Any:
        """Return the training samples that these anchors came from."""
        return features[anchors[:, 0].astype(np.intp)] if self.kind == "precomputed" else anchors

    def between(self, features: Any, anchors: Any) -> Array:
        """Return the kernel's values between samples and anchors. The kernel must have all its options."""
        return self.against(anchors)(features)

    def squared_lengths(self, features: Any) -> Array:
        """Return the kernel's value between each sample and itself."""
        if self.kind == "precomputed":
            cause = "the prediction needs the kernel between a new sample and itself, which a precomputed kernel lacks"
            raise LagrangeError(cause, "choose another kernel")
        blocks = (features[start : start + _DIAGONAL_BLOCK] for start in range(0, features.shape[0], _DIAGONAL_BLOCK))
        return np.concatenate([np.diag(self.between(block, block)) for block in blocks])

    def against(self, anchors: Any) -> Callable[[Any], Array]:
        """Return `between` as a function for many blocks of samples, with the work on the anchors done once."""
        with np.errstate(all="ignore"):
            unchecked = self._against(anchors)

        def checked(features: Any) -> Array:
            shape = features.shape[0], anchors.shape[0]
            with np.errstate(all="ignore"):
                values = dense(unchecked(features))
            if values.shape != shape:
                cause = f"the kernel gave an array of shape {values.shape} for {shape[0]} and {shape[1]} samples"
                raise LagrangeError(cause, "it takes two matrices of rows, and returns an entry for each pair of rows")
            if not np.isfinite(values).all():
                cause = "the kernel's values are not finite"
                raise LagrangeError(cause, "standardize the features, or lower its degree")
            return values

        return checked

    def _against(self, anchors: Any) -> Callable[[Any], Any]:
        kind, options = self.kind, self.options
        if callable(kind):
            return lambda features: kind(features, anchors)
        if kind == "precomputed":
            return lambda features: features[:, anchors[:, 0].astype(np.intp)]
        if kind == "poly":
            return lambda rows: (options["gamma"] * dense(rows @ anchors.T) + options["coef0"]) ** options["degree"]
        return _gaussian(anchors, options["gamma"])


def _gaussian(anchors: Any, gamma: float) -> Callable[[Any], Array]:
    # Far from the origin, expanding the squared distance would cancel every digit.
    centre = None if sparse.issparse(anchors) else anchors.mean(axis=0)
    moved = anchors if centre is None else anchors - centre
    doubled, lengths = (2 * gamma * moved).T, gamma * (moved * moved).sum(axis=1)

    def values(features: Any) -> Array:
        rows = features if centre is None else dense(features) - centre
        exponents = dense(rows @ doubled)
        exponents -= lengths
        exponents -= gamma * (rows * rows).sum(axis=1)[:, None]
        return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)

    return values


class KernelMatrix:
    """The Gram matrix holds the inner products of the training samples, computed when they are asked for."""

    def __init__(self, kernel: Kernel, features: Any, rows: Positions) -> None:
        self.kernel, self.size = kernel, len(rows)
        self.features, self.anchors = features[rows], kernel.anchors(features, rows)
        self._against = kernel.against(self.anchors)

    def rows(self, which: Positions) -> Array:
        """Only the whole matrix shows whether a kernel of unknown kind is semidefinite, so that is checked first."""
        return self._against(self.features[which]) if self.certainly_psd else self.matrix[which]

    def block(self, which: Positions) -> Array:
        if self.certainly_psd:
            return self.kernel.between(self.features[which], self.anchors[which])
        return self.matrix[np.ix_(which, which)]

    @property
    def certainly_psd(self) -> bool:
        return self.kernel.kind == "rbf" or (self.kernel.kind == "poly" and self.kernel.options["coef0"] >= 0)

    @cached_property
    def matrix(self) -> Array:
        """Return the whole matrix, or refuse one that is not symmetric and positive semidefinite (Mercer's test)."""
        require_room(f"the kernel matrix of {self.size:,} samples", (self.size, self.size), None, _BYTES_AN_ENTRY)
        values = self._against(self.features)
        symmetric = (values + values.T) / 2
        if self.certainly_psd:
            return symmetric
        rounding = gram_tolerance(values)
        if (skew := np.abs(values - symmetric)).max() > rounding:
            i, j = np.unravel_index(skew.argmax(), skew.shape)
            cause = f"the kernel matrix is not symmetric: two samples have {values[i, j]:.12g} and {values[j, i]:.12g}"
            raise LagrangeError(cause, "its rows and its columns must be the same samples, in the same order")
        if not has_cholesky_factor(symmetric + rounding * np.eye(self.size)):
            least, *_, greatest = np.repeat(linalg.eigvalsh(symmetric), 2)
            raise LagrangeError(
                f"the kernel is indefinite: its matrix has eigenvalues from {least:.3g} to {greatest:.3g}, "
                "so it is no inner product and the model is not convex",
                "use a positive semidefinite kernel; if the matrix was rounded, give all its digits",
            )
        return symmetric
