"""Ten everyday models, each with seeded data and the library that specializes in it.

`scale` multiplies the entries of the data. A peer takes the data and returns the work to be timed, which returns the
point in the shape of the model's variable.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, spatial, special
from sklearn import covariance, datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale as standardized
from sklearn.svm import LinearSVC

GROUP, CLASSES, TEMPERATURE, SHRINKAGE = 5, 10, 0.02, 0.1
"""The size of a group, the classes of the softmax, the weight of the entropy, and that of the graphical lasso."""


@dataclass(frozen=True)
class Work:
    title: str
    model: str
    data: Callable
    objective: Callable
    peer_name: str
    peer: Callable
    needs: str = "sklearn"
    """The peer imports this module."""


def documents(scale):
    """Return tf-idf rows of words whose frequencies follow Zipf's law, and a noisy linear score of each."""
    random, count, words, length = np.random.default_rng(1), round(20_000 * scale), 50_000, 70
    frequencies = 1 / (np.arange(words) + 10)
    drawn = random.choice(words, count * length, p=frequencies / frequencies.sum()).astype(np.int32)
    starts = np.arange(0, drawn.size + 1, length, dtype=np.int32)
    counts = sparse.csr_matrix((np.ones(drawn.size), drawn, starts), shape=(count, words))
    counts.sum_duplicates()
    X = TfidfTransformer().fit_transform(counts)
    return X, standardized(X @ random.normal(size=words)) + random.normal(scale=0.25, size=count)


def regression(rows, columns):
    """Return features that share a factor, and a target that depends on 40 of them."""
    X, _, coefficients = datasets.make_regression(rows, columns, n_informative=40, coef=True, random_state=1)
    random = np.random.default_rng(1)
    X += random.normal(scale=0.5, size=(rows, 1))
    signs = random.choice([-1, 1], columns)
    return X, standardized(X @ (signs * coefficients)) + random.normal(scale=0.15, size=rows)


def dense_classes(scale):
    X, y = datasets.make_classification(round(100_000 * scale), 50, n_informative=20, n_redundant=0, random_state=1)
    return {"X": standardized(X), "y": 2.0 * y - 1}


def sparse_classes(scale):
    X, score = documents(scale)
    return {"X": X, "y": np.copysign(1.0, score)}


def svm_objective(w, X, y):
    return np.clip(1 - y * (X @ w), 0, None).sum() + w @ w / 2


def rehline(X, y):
    from rehline import plqERM_Ridge

    estimator = plqERM_Ridge(loss={"name": "svm"}, tol=1e-4, max_iter=10**5)
    return lambda: estimator.fit(X, y).coef_


def liblinear(X, y):
    estimator = LinearSVC(loss="hinge", tol=1e-5, fit_intercept=False, max_iter=10**5, random_state=0)
    return lambda: estimator.fit(X, y).coef_.ravel()


def penalized(X, y, share):
    """The weight is this share of the least that makes every coefficient 0."""
    return {"X": X, "y": y, "weight": share * np.abs(y @ X).max()}


def lasso_objective(w, X, y, weight):
    return np.sum((y - X @ w) ** 2) / 2 + weight * np.abs(w).sum()


def celer_lasso(X, y, weight):
    from celer import Lasso

    by_columns = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
    return lambda: Lasso(weight / y.size, fit_intercept=False, tol=1e-8).fit(by_columns, y).coef_


def grouped(scale):
    X, y = regression(1_000, GROUP * round(1_000 * scale))
    blocks = np.stack(np.split(X, X.shape[1] // GROUP, axis=1))
    return {"X": blocks, "y": y, "weight": 0.1 * np.linalg.norm(y @ blocks, axis=1).max()}


def group_objective(w, X, y, weight):
    return np.sum((y - np.einsum("gik,gk->i", X, w)) ** 2) / 2 + weight * np.linalg.norm(w, axis=1).sum()


def celer_groups(X, y, weight):
    from celer import GroupLasso

    side_by_side = np.asfortranarray(np.hstack(X))
    estimator = GroupLasso(GROUP, weight / y.size, fit_intercept=False, tol=1e-8)
    return lambda: estimator.fit(side_by_side, y).coef_.reshape(-1, GROUP)


def many_classes(scale):
    shape = {"n_informative": 30, "n_redundant": 0, "n_classes": CLASSES, "n_clusters_per_class": 1}
    X, label = datasets.make_classification(round(20_000 * scale), 50, **shape, random_state=1)
    return {"X": standardized(X), "label": label + 1}


def softmax_objective(W, X, label):
    return np.sum(W**2) / 2 - special.log_softmax(X @ W.T, axis=1)[np.arange(label.size), label - 1].sum()


def logistic_regression(X, label):
    return lambda: LogisticRegression(tol=1e-8, max_iter=10**4, fit_intercept=False).fit(X, label).coef_


def towns(scale):
    """Return squared distances between two sets of points in the unit square, and uneven masses on them."""
    random, count = np.random.default_rng(1), round(1_000 * scale**0.5)
    supply, demand = random.dirichlet(np.full(count, 10.0), size=2)
    cost = spatial.distance.cdist(*random.random((2, count, 2)), "sqeuclidean")
    return {"cost": cost, "supply": supply, "demand": demand}


def transport_objective(plan, cost, **_):
    return np.vdot(cost, plan)


def entropic_objective(plan, cost, **_):
    return np.vdot(cost, plan) + TEMPERATURE * special.xlogy(plan, plan).sum()


def network_simplex(cost, supply, demand):
    import ot

    return lambda: ot.emd(supply, demand, cost, numItermax=10**8)


def sinkhorn(cost, supply, demand):
    import ot

    return lambda: ot.sinkhorn(supply, demand, cost, TEMPERATURE, stopThr=1e-10)


def correlations(scale):
    random, order = np.random.default_rng(1), round(150 * scale**0.5)
    precision = datasets.make_sparse_spd_matrix(order, alpha=1 - 5 / order, random_state=1)
    samples = random.multivariate_normal(np.zeros(order), np.linalg.inv(precision), size=4 * order)
    return {"S": np.corrcoef(samples, rowvar=False)}


def likelihood_objective(T, S):
    return np.vdot(S, T) - np.linalg.slogdet(T).logabsdet + SHRINKAGE * (np.abs(T).sum() - T.trace())


def graphical_lasso(S):
    def work():
        # Its dual gap can stall above the tolerance. The table shows how near the optimum it came.
        with warnings.catch_warnings(action="ignore"):
            return covariance.graphical_lasso(S, SHRINKAGE, tol=1e-6, enet_tol=1e-8)[1]

    return work


def rising_signal(scale):
    count = round(1_000_000 * scale)
    return {"y": np.random.default_rng(1).normal(np.log1p(np.linspace(0, 20, count)))}


SVM = "dim n, p; param X[n, p], y[n] in {-1, 1}; var w[p]; minimize sum(pos(1 - y .* (X*w))) + norm(w)^2/2"
LASSO = "dim n, p; param X[n, p], y[n], weight > 0; var w[p]; minimize norm(y - X*w)^2/2 + weight*norm(w, 1)"
GROUP_LASSO = """dim groups, n, k; param X[groups, n, k], y[n], weight > 0; var w[groups, k]
minimize norm(y - sum(X[g]*w[g] for g in groups))^2/2 + weight*sum(norm(w[g]) for g in groups)"""
SOFTMAX = f"""dim n, p, K = {CLASSES}; param X[n, p], label[n] in 1..K; var W[K, p]
minimize sum(W .^ 2)/2 + sum(log_sum_exp(W*X[i]) - X[i]'*W[label[i]] for i in n)"""
TRANSPORT = """dim m, n; param cost[m, n], supply[m], demand[n]; var plan[m, n] >= 0
minimize sum(cost .* plan) {}
subject to
  sum(plan[i, j] for j in n) == supply[i] for i in m
  sum(plan[i, j] for i in m) == demand[j] for j in n"""
GRAPHICAL_LASSO = f"""dim p; param S[p, p] symmetric; var T[p, p] symmetric
minimize trace(S*T) - log_det(T) + {SHRINKAGE}*sum(abs(T[i, j]) for i in p, j in p if i != j)"""
ISOTONIC = "dim n; param y[n]; var f[n]; minimize norm(y - f)^2/2; subject to diff(f) >= 0"

WORKS = {
    "dense-svm": Work("SVM", SVM, dense_classes, svm_objective, "ReHLine", rehline, "rehline"),
    "sparse-svm": Work("Sparse SVM", SVM, sparse_classes, svm_objective, "liblinear", liblinear),
    "dense-lasso": Work(
        "Lasso",
        LASSO,
        lambda scale: penalized(*regression(1_000, round(10_000 * scale)), 0.02),
        lasso_objective,
        "celer",
        celer_lasso,
        "celer",
    ),
    "sparse-lasso": Work(
        "Sparse lasso",
        LASSO,
        lambda scale: penalized(*documents(scale), 0.05),
        lasso_objective,
        "celer",
        celer_lasso,
        "celer",
    ),
    "group-lasso": Work("Group lasso", GROUP_LASSO, grouped, group_objective, "celer", celer_groups, "celer"),
    "softmax": Work("Softmax", SOFTMAX, many_classes, softmax_objective, "LogisticRegression", logistic_regression),
    "entropic-transport": Work(
        "Entropic transport",
        TRANSPORT.format(f"- {TEMPERATURE}*sum(entr(plan))"),
        towns,
        entropic_objective,
        "POT",
        sinkhorn,
        "ot",
    ),
    "transport": Work("Transport", TRANSPORT.format(""), towns, transport_objective, "POT", network_simplex, "ot"),
    "graphical-lasso": Work(
        "Graphical lasso", GRAPHICAL_LASSO, correlations, likelihood_objective, "scikit-learn", graphical_lasso
    ),
    "isotonic": Work(
        "Isotonic",
        ISOTONIC,
        rising_signal,
        lambda f, y: np.sum((y - f) ** 2) / 2,
        "SciPy",
        lambda y: lambda: optimize.isotonic_regression(y).x,
    ),
}
