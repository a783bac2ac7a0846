"""The exported function takes sets as lists of members, and reaches the optimum of the model and of its dual."""

import pytest

import lagrange
from tests.printing.test_python import solved

CITIES = ["a", "b", "c", "d"]
LINKS = [("a", "b"), ("c", "d"), ("a", "c"), ("b", "d"), ("b", "c")]
COST = [1, 2, 4, 6, 1]
NETWORK = "set CITIES; set LINKS within CITIES * CITIES; param cost[LINKS] > 0; "
BALANCE = (
    'sum(x[i, k] for (i, k) in LINKS) - sum(x[k, j] for (k, j) in LINKS) == (k == "d") - (k == "a") for k in CITIES'
)
DATA = {"CITIES": CITIES, "LINKS": LINKS, "cost": COST, "HUBS": ["c", "b"], "K": 2}


@pytest.mark.parametrize(
    ("text", "optimum"),
    [
        (f"var x[LINKS] >= 0; minimize cost'*x; {BALANCE}", 4),
        (f'var x[LINKS] >= 0; minimize cost\'*x; {BALANCE}; x["b", "c"] <= 0.5', 5),
        (f"var x[(i, j) in LINKS] in [0, cost[i, j]/2]; minimize sum(cost[l]*x[l] for l in LINKS); {BALANCE}", 5),
        (f"var x[i in CITIES, j in CITIES if (i, j) in LINKS] >= 0; minimize cost'*x; {BALANCE}", 4),
        ('var x[LINKS] in [0, 1]; maximize sum(cost[i, j]*x[i, j] for (i, j) in LINKS if (i, j) != ("b", "d"))', 8),
        ('var x[LINKS] in [0, 1]; maximize sum(cost["b", j]*x["b", j] for ("b", j) in LINKS)', 7),
        ("var x[CITIES, CITIES] in [0, 1]; maximize sum(cost[l]*x[l] for l in LINKS) - 2*sum(x)", 6),
        (
            "var x[CITIES] >= 0; minimize sum(x); x[i] >= cost[i, j] for i in CITIES, j in CITIES if (i, j) in LINKS",
            12,
        ),
        (
            'var x[CITIES] >= 0; maximize x["d"]; x["a"] <= 256; x[j]*x[j] <= x[i] for (i, j) in LINKS',
            2,
        ),
        (
            "set HUBS within CITIES; var x[HUBS] >= 0; minimize sum(x);"
            "x[h] >= cost[h, j] for h in HUBS, (h, j) in LINKS if j not in HUBS",
            8,
        ),
        (
            "dim K; var x[LINKS, K];"
            "minimize sum((x[i, j, k] - k)^2 + cost[i, j]*x[i, j, k] for (i, j) in LINKS, k in K)",
            13,
        ),
    ],
)
def test_a_model_over_sets_and_its_dual_are_exported(text, optimum):
    model = lagrange.parse(NETWORK + text)
    for side in (model, model.dual()):
        assert solved(side.document, DATA)[0] == pytest.approx(optimum, abs=1e-5)
