import pytest
import sympy  # noqa: F401  Imported once here, and not again in each process that looks for an exact solution.

import lagrange


@pytest.fixture(scope="session")
def cases(shared):
    """Each acceptance case by name: its model, and the path of its data."""
    found = {}
    for path in sorted(shared.glob("cases/*/*/model.opt")):
        data = path.with_name("data.json")
        found[path.parent.name] = lagrange.load(path), data if data.exists() else None
    return found
