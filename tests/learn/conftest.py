import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Two overlapping classes in three dimensions, with the labels -1 and 1."""
    rng = np.random.default_rng(0)
    y = np.repeat([-1.0, 1.0], [22, 18])
    return rng.normal(size=(40, 3)) + 0.7 * y[:, None], y


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
