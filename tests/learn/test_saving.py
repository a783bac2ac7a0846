"""The files in saved/ are of formats that must open for ever, so they are never written again."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge

from lagrange import LagrangeError
from lagrange.learn import Classifier
from lagrange.learn.saving import load_fit

SAVED = Path(__file__).parent / "saved"


def predicted(run, fit, text):
    Path("new.csv").write_text(text)
    outcome = run("predict", fit, "--data", "new.csv")
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))["prediction"].tolist()


def test_fits_of_format_1_still_predict(run, here):
    assert predicted(run, SAVED / "format1_linear.json", "x\n10\n-1\n") == pytest.approx([201, 3])
    assert predicted(run, SAVED / "format1_kernel.json", "colour,size\nred,8.2\nblue,1.8\nred,4.1\n") == ["c", "a", "b"]
    ridge = KernelRidge(kernel="poly", degree=2, gamma=1).fit([[1, 0, 2], [0, 1, 0], [2, 1, 1]], [1, 2, 4])
    assert predicted(run, SAVED / "format1_sparse.json", "0 1:3 2:1\n") == pytest.approx(ridge.predict([[3, 1, 0]]))


def test_fits_of_format_2_still_predict(run, here):
    assert predicted(run, SAVED / "format2_softmax.json", "x\n-3\n1\n9\n") == ["a", "b", "c"]
    Path("new.csv").write_text("x\n10\n")
    outcome = run("predict", SAVED / "format2_targets.json", "--data", "new.csv")
    expected = {"row": 1, "prediction[u]": 21, "prediction[v]": -10}
    assert pd.read_csv(io.StringIO(outcome.out)).iloc[0].to_dict() == pytest.approx(expected)


def test_an_estimators_file_serves_the_command(run, here, blobs):
    frame, labels = pd.DataFrame(blobs[0], columns=list("abc")), np.where(blobs[1] > 0, "yes", "=no")
    fitted = Classifier("logistic", kernel="rbf", standardize=True).fit(frame, labels)
    fitted.save("fit.json")
    expected = [label.replace("=", "'=") for label in fitted.predict(frame)]
    assert predicted(run, "fit.json", frame[list("cab")].to_csv(index=False)) == expected


def places(value, path=()):
    yield path
    inside = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, item in inside:
        yield from places(item, (*path, key))


@pytest.mark.parametrize("name", ["format1_kernel.json", "format1_sparse.json", "format2_targets.json"])
def test_damage_anywhere_is_refused_by_name(name, here):
    text = (SAVED / name).read_text()
    for *parents, last in list(places(json.loads(text)))[1:]:
        content = holder = json.loads(text)
        for key in parents:
            holder = holder[key]
        holder[last] = {"wrong": [None]}
        Path("fit.json").write_text(json.dumps(content))
        with pytest.raises(LagrangeError, match="fit.json"):
            load_fit(Path("fit.json"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:300], "cut short"),
        (lambda text: '{"X": [[1]]}', "not a saved fit"),
        (lambda text: text.replace('"format": 1', '"format": 3'), "upgrade lagrange"),
        (lambda text: text.replace('"polynomial": 2', '"polynomial": 3'), "do not fit its 3 features"),
    ],
)
def test_another_file_gets_a_message(run, here, change, message):
    Path("fit.json").write_text(change((SAVED / "format1_linear.json").read_text()))
    outcome = run("predict", "fit.json", "--data", "unread.csv")
    assert outcome.status == 2 and message in outcome.err
