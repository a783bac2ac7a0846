"""`lagrange fit` and `lagrange predict`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC


@pytest.fixture
def fruit(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.read_csv(root / "examples" / "fruit.csv")
    frame.to_csv("fruit.csv", index=False)
    return frame


def predictions(run, *flags):
    outcome = run("predict", "fit.json", "--data", *flags)
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))


def test_the_report_counts_what_svc_finds(run, fruit):
    flags = "--data", "fruit.csv", "--target", "fruit", "--kernel", "rbf", "--gamma", 0.5, "--set", "C=10"
    facts = json.loads(run("fit", "svm", *flags, "--standardize", "--json", "-o", "fit.json").out)
    X, y = fruit[["width", "height"]], fruit["fruit"]
    theirs = make_pipeline(StandardScaler(), SVC(C=10, gamma=0.5, tol=1e-10)).fit(X, y)
    weights, (part,) = theirs[-1].dual_coef_[0], facts["parts"]
    bound, wrong = np.isclose(np.abs(weights), 10).sum(), (theirs.predict(X) != y).sum()
    counts = {"count": len(weights), "on_margin": len(weights) - bound, "inside": bound - wrong, "misclassified": wrong}
    assert part["support_vectors"] == counts and facts["accuracy"] == pytest.approx(theirs.score(X, y))
    length = (weights @ rbf_kernel(theirs[-1].support_vectors_, gamma=0.5) @ weights) ** 0.5
    assert part["margin"] == pytest.approx(2 / length, rel=1e-5) and abs(part["relative_gap"]) < 1e-6
    fruit[["height", "width"]].assign(note="new").to_csv("new.csv", index=False)
    found = predictions(run, "new.csv")
    assert found["prediction"].tolist() == theirs.predict(X).tolist()
    np.testing.assert_allclose(found["score"], theirs.decision_function(X), atol=1e-4)


FORMS = {
    "semicolons and decimal commas": lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda frame: frame.to_csv(index=False, sep="\t"),
    "a BOM and CRLF": lambda frame: "\ufeff" + frame.to_csv(index=False, lineterminator="\r\n"),
    "a title": lambda frame: "Fruit, as measured\n\n" + frame.to_csv(index=False),
    "empty rows": lambda frame: frame.to_csv(index=False).replace("\n", "\n\n,,\n", 3),
    "row numbers": lambda frame: frame.to_csv(),
    "a spreadsheet": None,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_table_gives_the_same_fit_and_predictions(run, fruit, form):
    name = "copy.csv" if FORMS[form] else "copy.xlsx"
    if FORMS[form]:
        Path(name).write_bytes(FORMS[form](fruit).encode())
    else:
        fruit.to_excel(name, index=False)
    for table, saved in (("fruit.csv", "fit.json"), (name, "copy.json")):
        assert run("fit", "svm", "--data", table, "--target", "fruit", "-o", saved).status == 0
    assert Path("copy.json").read_text() == Path("fit.json").read_text()
    assert predictions(run, name).equals(predictions(run, "fruit.csv"))


def test_columns_with_no_header_are_never_matched_by_a_guess(run, fruit):
    fruit.to_csv("bare.csv", index=False, header=False)
    fruit.to_csv("counted.csv", header=False)
    run("fit", "svm", "--data", "fruit.csv", "--target", "fruit", "-o", "fit.json")
    named = predictions(run, "fruit.csv")
    assert "has no header" in run("predict", "fit.json", "--data", "bare.csv").err
    run("fit", "svm", "--data", "bare.csv", "--target", "-1", "-o", "fit.json")
    assert predictions(run, "bare.csv").equals(named)
    assert "counts or names the rows" in run("predict", "fit.json", "--data", "counted.csv").err


def test_headings_that_are_numbers_are_not_taken_for_places(run, fruit):
    table = fruit.assign(fruit=(fruit["fruit"] == "orange") * 1).set_axis([0, 1, 2], axis="columns")
    table.to_csv("bare.csv", index=False, header=False)
    table.to_csv("numbered.csv", index=False)
    run("fit", "svm", "--data", "bare.csv", "--target", "-1", "-o", "fit.json")
    assert predictions(run, "numbered.csv").equals(predictions(run, "bare.csv"))
    run("fit", "svm", "--data", "numbered.csv", "--target", "2", "--features", "1", "-o", "fit.json")
    assert "has no header" in run("predict", "fit.json", "--data", "bare.csv").err


def test_dropped_rows_and_unseen_levels_are_reported(run, fruit):
    fruit.assign(farm=["east", "west"] * 15).to_csv("farms.csv", index=False)
    run("fit", "svm", "--data", "farms.csv", "--target", "fruit", "--one-hot", "-o", "fit.json")
    Path("new.csv").write_text("width,height,farm\n7,,east\n8,7,north\n6,9,west\n")
    assert "height" in run("predict", "fit.json", "--data", "new.csv").err
    outcome = run("predict", "fit.json", "--data", "new.csv", "--drop-missing")
    assert [line.split(",")[:2] for line in outcome.out.splitlines()[1:]] == [["2", "orange"], ["3", "lemon"]]
    assert "farm has a value that the fit never saw in row 2" in outcome.err


@pytest.mark.parametrize(
    ("model", "flags", "status", "message"),
    [
        ("svm_hard", "--target fruit", 1, "infeasible"),
        ("ridge", "--target fruit", 2, "predicts numbers"),
        ("svm", "--target width --drop fruit", 2, "distinct values"),
        ("svm", "--target fruit --gamma 2", 2, "the linear kernel has no gamma"),
        ("svm", "--target fruit --kernel rbf --gamma -1", 2, "a positive number"),
        ("svm", "--target fruit --set C=0", 2, "C is declared"),
        ("svm", "--target fruit --formula r=widht^2", 2, "the nearest is width"),
        ("svm", "--target fruit --formula log(width-7)", 2, "finite"),
        ("silent.opt", "--target fruit", 2, "output prediction = X*u"),
        ("peeks.opt", "--target fruit", 2, "uses more of it than its row"),
    ],
)
def test_a_refusal_names_the_cause_and_keeps_the_old_file(run, fruit, model, flags, status, message):
    silent = "dim n, p; param X[n, p], y[n]; var u[p]; minimize norm(y - X*u)"
    Path("silent.opt").write_text(silent)
    Path("peeks.opt").write_text(f"{silent}; output prediction = X*u + y")
    Path("fit.json").write_text("old")
    outcome = run("fit", model, "--data", "fruit.csv", *flags.split(), "-o", "fit.json")
    assert (outcome.status, Path("fit.json").read_text()) == (status, "old") and message in outcome.err


def fitted(run, model, *flags):
    if ";" in model:
        Path("own.opt").write_text(model)
    source = "own.opt" if ";" in model else model
    return json.loads(run("fit", source, "--data", "fruit.csv", "--target", "fruit", "--json", *flags).out)


def test_a_margin_that_the_model_moves_is_measured_where_it_lies(run, fruit):
    (part,) = fitted(
        run,
        "dim n, p; param X[n, p], y[n] in {-1, 1}; var rho >= 0, xi[n] >= 0, w[p], b; output prediction = X*w + b;"
        "minimize norm(w)^2/2 - 0.45*rho + mean(xi); subject to y .* (X*w + b) >= rho - xi",
    )["parts"]
    theirs = NuSVC(nu=0.45, kernel="linear", tol=1e-10).fit(fruit[["width", "height"]], fruit["fruit"])
    reach = np.where(fruit["fruit"] == "orange", 1, -1) * theirs.decision_function(fruit[["width", "height"]])
    assert part["margin"] == pytest.approx(2 / np.linalg.norm(theirs.coef_), rel=1e-4)
    assert part["support_vectors"]["inside"] == ((reach > 0) & (reach < 0.999)).sum()


def test_a_smooth_loss_has_no_margin_and_a_hinge_with_no_free_sample_has(run, fruit):
    assert fitted(run, "logistic", "--set", "lambda=1000")["parts"][0]["margin"] is None
    assert fitted(run, "svm", "--set", "C=1e-4")["parts"][0]["support_vectors"]["on_margin"] == 0


def test_a_prediction_that_is_not_centred_on_0_gets_a_note(run, fruit):
    opening = "dim n, p; param X[n, p], y[n] in {0, 1}; var w[p], b; minimize norm(y - X*w - b)^2; output prediction ="
    assert "subtract 0.5" in fitted(run, f"{opening} X*w + b")["notes"][0]
    assert fitted(run, f"{opening} X*w + b - 0.5")["notes"] == []


def test_a_missing_intercept_gets_a_note(run, fruit):
    flags = "--data", "fruit.csv", "--target", "width", "--drop", "fruit", "--standardize"
    assert "has no intercept" in run("fit", "ridge", *flags).out
    assert "has no intercept" not in run("fit", "ridge_intercept", *flags).out


def test_the_labels_are_found_among_other_vectors_under_any_name(run, fruit):
    model = (
        "dim m, d; param A[m, d], s[m] > 0, t[m] in {-1, 1}; var u[d], c; output prediction = A*u + c;"
        "minimize norm(u)^2/2 + s'*max(0, 1 - t .* (A*u + c))"
    )
    (part,) = fitted(run, model, "--set", f"s={[2] * 30}")["parts"]
    assert part["primal"] == pytest.approx(fitted(run, "svm", "--set", "C=2")["parts"][0]["primal"])


def test_an_infinite_cell_and_labels_that_look_alike_are_named(run, fruit):
    Path("t.csv").write_text("a,farm,fruit\n1,east,lemon\n2,East,Lemon.\n5,east,orange\n")
    notes = run("fit", "svm", "--data", "t.csv", "--target", "fruit", "--one-hot").err
    assert "both 'East' and 'east'" in notes and "both 'Lemon.' and 'lemon'" in notes
    Path("t.csv").write_text("a,fruit\n1,lemon\n-inf,orange\n")
    assert "line 3, column a: the number is not" in run("fit", "svm", "--data", "t.csv", "--target", "fruit").err


def test_weights_come_from_a_column_and_ids_go_through(run, fruit):
    table = fruit.assign(count=np.arange(30) % 3, tag=[f"={row:03}" if row else "007" for row in range(30)])
    table.to_csv("table.csv", index=False)
    flags = "--target", "fruit", "--drop", "tag", "--sample-weight", "count", "--class-weight", "lemon=2"
    assert run("fit", "logistic", "--data", "table.csv", *flags, "-o", "fit.json").status == 0
    X, weights = table[["width", "height"]], table["count"] * np.where(table["fruit"] == "lemon", 2, 1)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-12).fit(X, table["fruit"], weights)
    found = predictions(run, "table.csv", "--id", "tag", "--probabilities")
    assert found["tag"].tolist()[:2] == ["007", "'=001"]
    np.testing.assert_allclose(found[["probability[lemon]", "probability[orange]"]], theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("heading", "flags"), [("cost", ()), ("price", ("--column", "cost=price"))])
def test_a_column_fills_a_param_on_the_rows_that_are_kept(run, fruit, heading, flags):
    text = run("models", "svm").out.replace("C*sum(xi)", "cost'*xi").replace("var w", "param cost[n] > 0\nvar w")
    Path("costly.opt").write_text(text)
    table = fruit.assign(**{heading: [np.nan, *np.linspace(0.5, 3, 29)]})
    table.to_csv("table.csv", index=False)
    outcome = run("fit", "costly.opt", "--data", "table.csv", "--target", "fruit", "--drop-missing", *flags, "--json")
    kept = table.dropna()
    theirs = SVC(kernel="linear", tol=1e-10).fit(kept[["width", "height"]], kept["fruit"], kept[heading])
    expected = dict(zip(["width", "height"], theirs.coef_[0], strict=True))
    assert json.loads(outcome.out)["parts"][0]["coefficients"] == pytest.approx(expected, abs=1e-4)


def test_a_model_with_no_target_finds_outliers(run, fruit):
    flags = "--data", "fruit.csv", "--drop", "fruit", "--kernel", "rbf", "-o", "fit.json"
    assert "training outliers" in run("fit", "one_class_svm", *flags).out
    Path("new.csv").write_text(f"width,height\n{fruit['width'].mean()},{fruit['height'].mean()}\n20,1\n")
    assert predictions(run, "new.csv")["prediction"].tolist() == ["inlier", "outlier"]
