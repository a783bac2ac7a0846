"""How far lagrange's fits are from scikit-learn's, on whole published tables: python benchmarks/learning.py FOLDER"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, OneClassSVM

from lagrange.learn import Classifier, OutlierDetector, Regressor

KERNELS: list[dict[str, Any]] = [{"kernel": "linear"}, {"kernel": "poly", "degree": 3, "coef0": 1.0}, {"kernel": "rbf"}]


def labelled_tables(folder: Path) -> Iterator[tuple[str, Any, Any]]:
    for name in ("sonar", "ionosphere", "banknote_authentication"):
        frame = pd.read_csv(folder / f"{name}.csv", header=None)
        yield name, scale(frame.iloc[:, :-1]), frame.iloc[:, -1].to_numpy()
    frame = pd.read_csv(folder / "penguins.csv").dropna()
    yield "penguins", scale(frame.iloc[:, 2:6]), frame["species"].to_numpy()


def show(table: str, peer: Any, ours: Any, difference: Any, remark: str = "") -> None:
    verdicts = ", ".join(sorted({report.duality for report in ours.reports_}))
    row = table, type(peer).__name__, ours.kernel, verdicts, f"{np.abs(difference).max():.0e}", remark
    print("{:25}{:20}{:8}{:9}{:7}{}".format(*row), flush=True)


def weights_for(y: Any) -> Any:
    return np.random.default_rng(0).uniform(0.2, 3, len(y))


def compare_classifiers(name: str, X: Any, y: Any) -> None:
    cases = [(kernel, None, "") for kernel in KERNELS]
    cases.append(({"kernel": "rbf", "class_weight": {y[0]: 3}}, weights_for(y), "weighted"))
    for options, weights, remark in cases:
        ours = Classifier(**options).fit(X, y, weights)
        peer = SVC(tol=1e-9, decision_function_shape="ovo", **options).fit(X, y, weights)
        scores = peer.decision_function(X)
        # With more than two classes, SVC's positive scores favour the first of a pair.
        show(name, peer, ours, ours.pair_scores(X) - (-scores if scores.ndim > 1 else scores[:, None]), remark)


def compare_probabilities(name: str, X: Any, y: Any) -> None:
    model = "logistic" if len(set(y)) == 2 else "softmax"
    for balance, weights in ((None, None), ("balanced", weights_for(y))):
        ours = Classifier(model, class_weight=balance).fit(X, y, weights)
        peer = LogisticRegression(solver="newton-cg", tol=1e-12, class_weight=balance).fit(X, y, weights)
        show(name, peer, ours, ours.predict_proba(X) - peer.predict_proba(X), "weighted" if balance else "")


def compare_outliers(name: str, X: Any) -> None:
    ours, peer = OutlierDetector(params={"nu": 0.2}, kernel="rbf").fit(X), OneClassSVM(nu=0.2, tol=1e-9).fit(X)
    show(name, peer, ours, 0.2 * len(X) * ours.decision_function(X) - peer.decision_function(X))


def compare_regressors(name: str, X: Any, y: Any) -> None:
    pairs = [(Regressor("ridge_intercept"), Ridge())]
    pairs += [(Regressor("ridge", **kernel), KernelRidge(**kernel)) for kernel in KERNELS]
    pairs += [(Regressor("svr", **kernel), SVR(tol=1e-9, **kernel)) for kernel in KERNELS]
    for ours, peer in pairs:
        show(name, peer, ours, ours.fit(X, y).predict(X) - peer.fit(X, y).predict(X))
    ours, peer, features, targets = Regressor(), Ridge(), X[:, 2:], np.column_stack([y, X[:, :2]])
    difference = ours.fit(features, targets).predict(features) - peer.fit(features, targets).predict(features)
    show(name, peer, ours, difference, "3 targets")


def compare_sparse_fits(name: str, X: Any, y: Any) -> None:
    for model, kind in (("lasso_intercept", Lasso), ("elastic_net", ElasticNet)):
        for weights in (None, weights_for(y)):
            total = len(y) if weights is None else weights.sum()
            ours = Regressor(model, {"lambda": 0.05 * total}).fit(X, y, weights)
            peer = kind(0.05, tol=1e-12, max_iter=10**5).fit(X, y, weights)
            zeros = "the same" if ((ours.coef_ == 0) == (peer.coef_ == 0)).all() else "other"
            remark = f"{'' if weights is None else 'weighted, '}{zeros} {(ours.coef_ == 0).sum()} zeros"
            show(name, peer, ours, ours.predict(X) - peer.predict(X), remark)


def main(folder: Path) -> None:
    for name, X, y in labelled_tables(folder):
        compare_classifiers(name, X, y)
        compare_probabilities(name, X, y)
        compare_outliers(name, X)
        compare_sparse_fits(name, X, (y == y[0]).astype(float))
    frame = pd.read_csv(folder / "winequality-red.csv", sep=";")
    X, y = scale(frame.iloc[:, :-1]), frame["quality"].to_numpy(float)
    for compare in (compare_probabilities, compare_sparse_fits, compare_regressors):
        compare("winequality-red", X, y)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
