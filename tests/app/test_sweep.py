"""`lagrange sweep`."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lagrange.learn import session, workers


@pytest.fixture
def rings(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "sweep", "svm", "--data", root / "examples" / "rings.csv", "--target", "ring", "--kernel", "rbf"


def table(folder):
    return pd.read_csv(Path(folder, "table.csv"))


def test_any_model_gives_values_and_multipliers_from_one_derivation(run, rings, monkeypatch):
    derived, derive = [], session.derive
    monkeypatch.setattr(session, "derive", lambda *given: derived.append(given) or derive(*given))
    Path("floor.opt").write_text("param a; var x; minimize x^2; subject to low: x >= a; high: x <= 2.5")
    assert run("sweep", "floor.opt", "--over", "a=-1..3", "--points", 5, "--out", "out").status == 0
    found = table("out")
    assert found["verdict"].tolist() == ["strong"] * 4 + ["infeasible"] and len(derived) == 1
    expected = [[0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, 2], [4, 4, 2, 4]]
    np.testing.assert_allclose(found[["primal", "dual", "x", "multiplier low"]][:4], expected, atol=1e-4)


def test_cross_validation_scales_inside_each_fold(run, rings):
    rng = np.random.default_rng(0)
    X = rng.standard_cauchy(size=(24, 3))
    y = X @ [1, 0, -1] + 3 * rng.normal(size=24)
    pd.DataFrame(np.column_stack([X, y]), columns=list("abcy")).to_csv("t.csv", index=False)
    flags = "--data t.csv --target y --standardize --over lambda=1e-2..1e2 --points 5 --cv 4 --out out -o best.json"
    outcome = run("sweep", "ridge_intercept", *flags.split())
    peers = [make_pipeline(StandardScaler(), Ridge(own)) for own in np.logspace(-2, 2, 5)]
    folds = KFold(4, shuffle=True, random_state=0)
    errors = [-cross_val_score(own, X, y, cv=folds, scoring="neg_mean_squared_error").mean() for own in peers]
    np.testing.assert_allclose(table("out")["validation error"], errors, rtol=1e-8)
    best = peers[np.argmin(errors)].fit(X, y)
    assert f"least at lambda = {best[-1].alpha:g}." in outcome.out
    run("predict", "best.json", "--data", "t.csv", "-o", "found.csv")
    np.testing.assert_allclose(pd.read_csv("found.csv")["prediction"], best.predict(X), rtol=1e-8)


def test_a_grid_may_range_over_the_kernel(run, rings):
    run(*rings, "--over", "C=0.1,10", "--over", "gamma=0.01,1", "--holdout", 0.3, "--seed", 5, "--out", "out")
    frame, split = pd.read_csv(rings[3]), StratifiedShuffleSplit(1, test_size=0.3, random_state=5)
    peers = (SVC(C=C, gamma=gamma, tol=1e-9) for C in (0.1, 10) for gamma in (0.01, 1))
    expected = [1 - cross_val_score(own, frame[["x", "y"]], frame["ring"], cv=split)[0] for own in peers]
    np.testing.assert_allclose(table("out")["validation error"], expected, atol=1e-12)


def test_an_interrupted_sweep_resumes_and_other_data_starts_again(run, rings, monkeypatch):
    solved, run_point = [], workers.run_point

    def counted(job, point):
        solved.append(point["C"])
        if len(solved) == 3:
            raise KeyboardInterrupt
        return run_point(job, point)

    flags = *rings, "--over", "C=1,2,3,4"
    whole = run(*flags, "--out", "whole")
    monkeypatch.setattr(workers, "run_point", counted)
    assert run(*flags, "--out", "out").status == 130 and table("out")["C"].tolist() == [1, 2]
    assert run(*flags, "--out", "out").out == whole.out and table("out").equals(table("whole"))
    assert solved == [1, 2, 3, 3, 4]
    run(*flags, "--out", "out", "--standardize")
    assert solved[5:] == [1, 2, 3, 4]


def test_the_table_is_the_same_serially_in_two_jobs_and_on_a_cluster_that_loses_a_worker(run, rings):
    distributed = pytest.importorskip("distributed")
    flags = *rings, "--over", "C=0.1..100", "--points", 12, "--cv", 2
    serial = run(*flags, "--out", "serial")
    assert run(*flags, "--out", "jobs", "--jobs", 2).out == serial.out

    finished_at_stop = []
    with distributed.LocalCluster(0, host="127.0.0.1", protocol="tcp", dashboard_address=None) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes = [subprocess.Popen([*command, "--local-directory", "."], stderr=subprocess.DEVNULL) for _ in "ab"]

        def stop_one_midway():
            deadline = time.monotonic() + 120
            while (count := len(list(Path("cluster/points").glob("*.json")))) < 3 and time.monotonic() < deadline:
                time.sleep(0.01)
            processes[0].kill()
            finished_at_stop.append(count)

        try:
            cluster.wait_for_workers(2, timeout=120)
            (watcher := threading.Thread(target=stop_one_midway, daemon=True)).start()
            outcome = run(*flags, "--out", "cluster", "--scheduler", cluster.scheduler_address)
            watcher.join()
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert 3 <= finished_at_stop[0] < 12 and outcome.out == serial.out
    assert len({Path(name, "table.csv").read_text() for name in ("serial", "jobs", "cluster")}) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--over C=1..", "cannot read the range"),
        ("--over c=1,2", "the nearest declared name is C"),
        ("--over y=1,2", "y is an array"),
        ("--over C=0,1", "at C = 0"),
        ("--over degree=2,3", "the rbf kernel has no degree"),
        ("--over C=1..2 --over gamma=1..2 --points 5000", "the limit is 10,000"),
        ("--over C=1,2 --cv 1", "give --cv from 2 to 60"),
        ("--over C=1,2 --holdout 30", "such as 0.3"),
        ("--over C=1,2 -o fit.json", "--cv 5"),
    ],
)
def test_a_wrong_call_gets_its_mend(run, rings, flags, message):
    outcome = run(*rings, *flags.split())
    assert outcome.status == 2 and message in outcome.err


def test_an_integer_is_swept_in_whole_numbers_and_a_limit_up_to_none(run, tmp_path):
    (tmp_path / "m.opt").write_text("param k integer = 1, most = 1; var x; maximize x; x <= k; x <= most")
    outcome = run("sweep", tmp_path / "m.opt", "--over", "k=2..4", "--over", "most=3,inf", "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "table.csv")
    assert (outcome.status, list(table["k"])) == (0, [2, 2, 3, 3, 4, 4])
    assert list(table["primal"]) == pytest.approx([2, 2, 3, 3, 3, 4])


def test_folds_split_the_weights_and_count_errors_by_them(run, rings):
    rng = np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(12, 2)), rng.normal(size=(12, 2)), rng.uniform(0.1, 3, 12)
    pd.DataFrame(np.column_stack([X, Y, weights]), columns=list("abuvs")).to_csv("t.csv", index=False)
    flags = "--data t.csv --target u,v --sample-weight s --over lambda=1 --cv 2 --out out"
    assert run("sweep", "ridge_intercept", *flags.split()).status == 0
    errors = []
    for fitted, tested in KFold(2, shuffle=True, random_state=0).split(X):
        misses = Ridge().fit(X[fitted], Y[fitted], weights[fitted]).predict(X[tested]) - Y[tested]
        errors.append(np.average(np.square(misses).mean(axis=1), weights=weights[tested]))
    assert table("out")["validation error"][0] == pytest.approx(np.mean(errors))
