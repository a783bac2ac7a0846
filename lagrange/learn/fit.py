"""A fitted predictor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lagrange import tree
from lagrange.data.coerce import label_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array, Positions
from lagrange.learn.basis import Basis
from lagrange.learn.kernels import Kernel
from lagrange.learn.learner import learner_for
from lagrange.learn.prediction import Predictor
from lagrange.learn.probabilities import coupled

INLIER, OUTLIER = "inlier", "outlier"

_BLOCK = 4_000_000
"""At most this many entries of a kernel are held at once while predicting."""


@dataclass(frozen=True, eq=False)
class FitPart:
    """A part is the result of one solve: of the whole target, of one of its columns, or of a pair of classes."""

    values: Mapping[str, Any]
    """The predictor reads these values."""
    anchors: Any = None
    """With a kernel, the prediction is made from these training samples, the support vectors."""
    pair: tuple[int, int] | None = None
    """These are two positions in the classes; a positive score means the second."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit is plain data; the formula that it predicts by is worked out from the model."""

    document: tree.Document
    basis: Basis
    kernel: Kernel
    classes: tuple[str, ...]
    """A regression has no classes."""
    parts: tuple[FitPart, ...]
    params: Mapping[str, float]
    """These are the model's scalar params, defaults included."""
    headed: bool
    """This is true if the basis's columns are headings, and false if they are positions in a table."""
    targets: tuple[str, ...] = ()
    """These name the columns of a regression's prediction, if it has several."""

    @property
    def rule(self) -> Predictor:
        return learner_for(self.document).rule_for(self.kernel)

    @property
    def finds_outliers(self) -> bool:
        return self.rule.roles.target is None

    @property
    def has_several_targets(self) -> bool:
        """Return False if all the prediction's columns are of one target, as several quantiles are."""
        target = self.rule.roles.target
        return len(self.targets) > 1 and (len(self.parts) > 1 or (target is not None and len(target.axes) == 2))

    @property
    def by_pairs(self) -> bool:
        return self.parts[0].pair is not None

    def scores(self, table: Any) -> Array:
        """Return the scores of the parts side by side, given a table with the basis's columns."""
        features = self.basis.scaled(self.basis.expanded(table))
        return np.column_stack([self.scores_of(part, features) for part in self.parts])

    def scores_of(self, part: FitPart, features: Any) -> Array:
        if part.anchors is None:
            return self.rule.scores(part.values, features)
        step, products, scores = max(1, _BLOCK // part.anchors.shape[0]), self.kernel.against(part.anchors), []
        for start in range(0, features.shape[0], step):
            block = features[start : start + step]
            lengths = self.kernel.squared_lengths(block) if self.rule.needs_lengths else None
            scores.append(self.rule.scores(part.values, products(block), lengths))
        return np.concatenate(scores)

    def class_scores(self, scores: Array) -> Array:
        """Return a column for each class. Pairs give it their votes, and under a third of a vote to break ties."""
        if not self.by_pairs:
            return scores
        votes, leads = np.zeros((2, len(scores), len(self.classes)))
        for part, score in zip(self.parts, scores.T, strict=True):
            assert part.pair is not None
            votes[:, part.pair] += np.column_stack([score <= 0, score > 0])
            leads[:, part.pair] += np.column_stack([-score, score])
        return np.asarray(votes + leads / (3 * (1 + np.abs(leads))))

    def pair_scores(self, scores: Array) -> Array:
        """Return a column for each pair of classes, which is positive where the second beats the first."""
        first, second = np.triu_indices(len(self.classes), 1)
        return scores if self.by_pairs else scores[:, second] - scores[:, first]

    def winners(self, scores: Array) -> Positions:
        return np.asarray(self.class_scores(scores).argmax(axis=1))

    def probabilities(self, scores: Array) -> Array:
        """Return each class's probability, or refuse if the model's loss gives none."""
        if (scale := learner_for(self.document).logit_scale) is None:
            raise LagrangeError(
                "the model's loss gives no probabilities",
                "they come from a logistic or log-sum-exp loss of the prediction, as in logistic and softmax",
            )
        if self.by_pairs:
            return coupled(scale * scores, len(self.classes))
        return np.asarray(special.softmax(scale * scores, axis=1))

    def predictions(self, scores: Array) -> Any:
        """Return labels as text, or numbers for a regression, which are a matrix if it has several columns."""
        if self.classes:
            return np.array(self.classes, object)[self.winners(scores)]
        if self.finds_outliers:
            return np.where(scores[:, 0] >= 0, INLIER, OUTLIER).astype(object)
        return scores if self.targets else scores[:, 0]

    def error(self, scores: Array, target: Any, weights: Array | None = None) -> float:
        """Return the share that is misclassified or outlying, or the squared error's mean over all the columns."""
        if self.classes:
            labels, codes = np.unique(target, return_inverse=True)
            places = {label: place for place, label in enumerate(self.classes)}
            losses = self.winners(scores) != np.array([places.get(label_of(key), -1) for key in labels.tolist()])[codes]
        elif self.finds_outliers:
            losses = self.predictions(scores) == OUTLIER
        else:
            losses = np.square(scores - target.reshape(len(scores), -1)).mean(axis=1)
        return float(np.average(losses, weights=weights))

    def lines(self, part: FitPart) -> tuple[Array, Array] | None:
        """Return the slopes over the features or the anchors, and the intercepts; or None if the rule is not affine."""
        width = len(self.basis.names) if part.anchors is None else part.anchors.shape[0]
        return self.rule.lines(part.values, width) if self.rule.affine else None

    def score_names(self, part: FitPart) -> tuple[str, ...]:
        """Return what each of a part's scores stands for, or "" for the only score of a fit."""
        if part.pair is not None:
            return ("/".join(self.classes[position] for position in part.pair) if len(self.parts) > 1 else "",)
        names = self.classes or self.targets or ("",)
        width = len(names) // len(self.parts)
        return names[self.parts.index(part) * width :][:width]
