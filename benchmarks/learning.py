"""How far lagrange's fits are from scikit-learn's, on whole published tables: python benchmarks/learning.py FOLDER"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from lagrange.learn import Classifier, Regressor

KERNELS: list[dict[str, Any]] = [{"kernel": "linear"}, {"kernel": "poly", "degree": 3, "coef0": 1.0}, {"kernel": "rbf"}]


def labelled_tables(folder: Path) -> Iterator[tuple[str, Any, Any]]:
    for name in ("sonar", "ionosphere", "banknote_authentication"):
        frame = pd.read_csv(folder / f"{name}.csv", header=None)
        yield name, scale(frame.iloc[:, :-1]), frame.iloc[:, -1].to_numpy()
    frame = pd.read_csv(folder / "penguins.csv").dropna()
    yield "penguins", scale(frame.iloc[:, 2:6]), frame["species"].to_numpy()


def show(table: str, peer: Any, ours: Any, difference: Any) -> None:
    verdicts = ", ".join(sorted({report.duality for report in ours.reports_}))
    row = table, type(peer).__name__, ours.kernel, verdicts, f"{np.abs(difference).max():.0e}"
    print("{:25}{:13}{:8}{:9}{}".format(*row), flush=True)


def main(folder: Path) -> None:
    for name, X, y in labelled_tables(folder):
        for kernel in KERNELS:
            classifier = Classifier(**kernel).fit(X, y)
            peer = SVC(tol=1e-9, decision_function_shape="ovo", **kernel).fit(X, y)
            scores = peer.decision_function(X)
            # With more than two classes, SVC's positive scores favour the first of a pair.
            show(name, peer, classifier, classifier.pair_scores(X) - (-scores if scores.ndim > 1 else scores[:, None]))
    frame = pd.read_csv(folder / "winequality-red.csv", sep=";")
    X, y = scale(frame.iloc[:, :-1]), frame["quality"].to_numpy(float)
    pairs = [(Regressor("ridge_intercept"), Ridge())]
    pairs += [(Regressor("ridge", **kernel), KernelRidge(**kernel)) for kernel in KERNELS]
    pairs += [(Regressor("svr", **kernel), SVR(tol=1e-9, **kernel)) for kernel in KERNELS]
    for regressor, peer in pairs:
        show("winequality-red", peer, regressor, regressor.fit(X, y).predict(X) - peer.fit(X, y).predict(X))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
