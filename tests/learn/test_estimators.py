import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel, sigmoid_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

import lagrange
from lagrange.learn import Classifier, OutlierDetector, Regressor


@pytest.mark.parametrize("estimator", [Classifier(), Regressor()], ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_scikit_learns_checks_of_an_outlier_detector_pass():
    """Its other checks are of the code that all the estimators share."""
    checks = [pair for pair in estimator_checks_generator(OutlierDetector()) if "outlier" in pair[1].func.__name__]
    assert checks
    for estimator, check in checks:
        check(estimator)


def test_a_search_over_a_pipeline_scores_as_one_over_svc(blobs):
    ours = make_pipeline(StandardScaler(), Classifier(kernel="rbf"))
    ours = GridSearchCV(ours, {"classifier__params__C": [0.1, 10]}, cv=3).fit(*blobs)
    theirs = GridSearchCV(make_pipeline(StandardScaler(), SVC(tol=1e-9)), {"svc__C": [0.1, 10]}, cv=3).fit(*blobs)
    assert ours.cv_results_["mean_test_score"].tolist() == theirs.cv_results_["mean_test_score"].tolist()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_with_no_free_support_vector_the_intercept_is_the_middle_of_its_range(blobs, kernel):
    X, y = (part[4:] for part in blobs)
    theirs = SVC(C=1e-3, kernel=kernel, tol=1e-12).fit(X, y)
    assert np.allclose(np.abs(theirs.dual_coef_), 1e-3)
    ours = Classifier(params={"C": 1e-3}, kernel=kernel).fit(X, y)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-7)
    theirs = SVR(C=1e-3, kernel=kernel, tol=1e-12).fit(X, X[:, 0] ** 3)
    ours = Regressor("svr", {"C": 1e-3}, kernel=kernel).fit(X, X[:, 0] ** 3)
    assert ours.intercept_ == pytest.approx(theirs.intercept_[0], abs=1e-6)


def test_coefficients_and_support_vectors_are_scikit_learns(blobs):
    X, y = blobs
    pairs = [
        (Classifier("logistic"), LogisticRegression(tol=1e-12)),
        (Regressor("lasso", {"lambda": 8}), Lasso(8 / len(y), fit_intercept=False, tol=1e-12)),
        (Classifier(), SVC(kernel="linear", tol=1e-10)),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours.fit(X, y).coef_, theirs.fit(X, y).coef_, atol=1e-5)
    assert ours.support_.tolist() == sorted(theirs.support_)


def test_a_function_and_a_precomputed_matrix_are_kernels_too(blobs):
    X, y = blobs
    y = np.where(np.arange(len(y)) % 4 == 0, 2, y)
    theirs = SVC(kernel=laplacian_kernel, tol=1e-9, decision_function_shape="ovo").fit(X, y)
    by_function = pickle.loads(pickle.dumps(Classifier(kernel=laplacian_kernel).fit(X, y)))
    by_matrix = Classifier(kernel="precomputed").fit(laplacian_kernel(X), y)
    np.testing.assert_allclose(by_function.pair_scores(X + 1), -theirs.decision_function(X + 1), atol=1e-5)
    np.testing.assert_allclose(by_matrix.pair_scores(laplacian_kernel(X + 1, X)), by_function.pair_scores(X + 1))
    singular = cross_val_score(Classifier(kernel="precomputed"), X @ X.T, blobs[1], cv=2)
    assert singular.tolist() == cross_val_score(SVC(kernel="linear"), X, blobs[1], cv=2).tolist()


def test_a_hard_margin_through_a_kernel_far_from_the_origin(blobs):
    X, y = blobs
    ours = Classifier("svm_hard", kernel="rbf", gamma=1.0).fit(X + 1e7, y)
    theirs = SVC(C=1e9, kernel="precomputed", tol=1e-9).fit(rbf_kernel(X, gamma=1), y)
    np.testing.assert_allclose(
        ours.decision_function(X + 1e7), theirs.decision_function(rbf_kernel(X, gamma=1)), atol=1e-4
    )


def test_explicit_features_are_products_and_formulas(blobs):
    frame, y = pd.DataFrame(blobs[0], columns=["a", "b c", "in"]), blobs[1]
    ours = Regressor("least_squares", polynomial=2, formulas=["r = sqrt(a^2 + b_c^2)", "a*exp(in_)"]).fit(frame, y)
    a, b, c = blobs[0].T
    features = np.column_stack(
        [PolynomialFeatures(2, include_bias=False).fit_transform(frame), np.hypot(a, b), a * np.exp(c)]
    )
    np.testing.assert_allclose(ours.coef_, LinearRegression().fit(features, y).coef_, atol=1e-9)


def test_a_param_over_the_samples_follows_them_into_each_pair(blobs):
    text = str(lagrange.load("svm")).replace("C*sum(xi)", "cost'*xi").replace("var w", "param cost[n] > 0\nvar w")
    X, y, cost = blobs[0], np.arange(40) % 3, np.linspace(0.5, 3, 40)
    ours = Classifier(lagrange.parse(text), {"cost": cost}, kernel="rbf").fit(X, y)
    theirs = SVC(tol=1e-9, decision_function_shape="ovo").fit(X, y, sample_weight=cost)
    np.testing.assert_allclose(ours.pair_scores(X), -theirs.decision_function(X), atol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Classifier(kernel=sigmoid_kernel), "indefinite"),
        (Classifier(kernel="poly", degree=3, coef0=-1), "indefinite"),
        (Classifier(kernel=lambda A, B: A @ B.T + A[:, :1]), "not symmetric"),
        (Classifier(kernel=lambda A, B: np.sum(A * B)), "an entry for each pair"),
        (Classifier(kernel="precomputed"), "is square"),
        (Classifier(kernel="rbf", gamma=1, sigma=1), "keep one"),
        (Classifier(params={"c": 1}), "nearest declared name is C"),
        (Classifier("ridge"), "use a Regressor"),
        (Classifier("svm_hard"), "infeasible"),
        (Classifier("svm_hard", kernel="poly", degree=1), "infeasible"),
        (Regressor("lasso", kernel="rbf"), "no kernel form"),
    ],
)
def test_what_cannot_be_fitted_is_refused(blobs, estimator, message):
    with pytest.raises(lagrange.LagrangeError, match=message):
        estimator.fit(*blobs)


@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_gamma_takes_scikit_learns_words(blobs, gamma):
    X, y = blobs
    theirs = SVC(gamma=gamma, tol=1e-9).fit(3 * X, y).decision_function(3 * X)
    ours = Classifier(kernel="rbf", gamma=gamma).fit(3 * X, y)
    np.testing.assert_allclose(ours.decision_function(3 * X), theirs, atol=1e-5)
    np.testing.assert_allclose(Classifier(gamma=gamma).fit(X, y).coef_, Classifier().fit(X, y).coef_)


@pytest.mark.parametrize("options", [{"gamma": "wide"}, {"gamma": [1, 2]}, {"sigma": "scale"}])
def test_a_kernels_option_that_is_no_number_is_refused(blobs, options):
    with pytest.raises(lagrange.LagrangeError, match=f"the kernel's {next(iter(options))} is"):
        Classifier(kernel="rbf", **options).fit(*blobs)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("spread", "C"), [(0, 1), (0.05, 1), (1, 1), (1, 1e-5)])
def test_the_support_vectors_are_those_of_scikit_learn(kernel, spread, C):
    """With a spread under 0.1 every target fits in the tube, and there are none."""
    random = np.random.default_rng(1)
    X, y = random.normal(size=(30, 3)), 3 + random.uniform(-spread, spread, 30)
    ours, theirs = Regressor("svr", {"C": C}, kernel=kernel).fit(X, y), SVR(C=C, kernel=kernel, tol=1e-10).fit(X, y)
    assert ours.support_.tolist() == theirs.support_.tolist()
