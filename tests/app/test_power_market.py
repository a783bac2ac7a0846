"""The power market goes from a workbook to a workbook of prices, which a model written in cvxpy confirms."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest


def market_by_hand(book, on=None):
    buses, lines, units = list(book["buses"]["bus"]), book["lines"], book["units"]
    demand = book["demand"].set_index("bus").reindex(buses, fill_value=0).to_numpy()
    store, periods = book["stores"].iloc[0], demand.shape[1]

    def at(names):
        return np.array(buses)[:, None] == np.array(names)

    def column(table, name):
        return table[[name]].to_numpy()

    incidence = at(lines["to"]) * 1 - at(lines["from"])
    on = cp.Variable((len(units), periods), boolean=True) if on is None else on
    start, made = (cp.Variable(on.shape, nonneg=True) for _ in range(2))
    charge, discharge = (cp.Variable((1, periods), bounds=[0, store["power"]]) for _ in range(2))
    level, angle = cp.Variable(periods, bounds=[0, store["energy"]]), cp.Variable(demand.shape)
    flow = -cp.multiply(column(lines, "susceptance"), incidence.T @ angle)
    balance = (
        at(units["unit_bus"]) @ made + at([store["store_bus"]]) @ (discharge - charge) + incidence @ flow == demand
    )
    rows = [
        balance,
        flow <= column(lines, "rating"),
        flow >= -column(lines, "rating"),
        made >= cp.multiply(column(units, "least"), on),
        made <= cp.multiply(column(units, "most"), on),
        start >= on - on @ np.eye(periods, k=1),
        level == level[np.arange(periods) - 1] + store["efficiency"] * charge[0] - discharge[0],
    ]
    for g, length in enumerate(units["min_up"]):
        rows.append((np.tri(periods) - np.tri(periods, k=-length)) @ start[g] <= on[g])
    cost = cp.sum(column(units, "fuel_cost").T @ made + column(units, "start_cost").T @ start)
    return cp.Problem(cp.Minimize(cost), rows).solve("HIGHS"), balance.dual_value


def test_the_power_market_gives_a_workbook_of_nodal_prices(run, root, tmp_path):
    folder, out = root / "examples/power_market", tmp_path / "prices.xlsx"
    assert (
        run("solve", folder / "model.opt", "--data", folder / "market.xlsx", "--fix-integers", "--out", out).status == 0
    )
    book, results = pd.read_excel(folder / "market.xlsx", None), pd.read_excel(out, None)
    assert dict(pd.read_excel(out, header=None).values)["primal value"] == pytest.approx(market_by_hand(book)[0])
    _, multipliers = market_by_hand(book, results["on"]["value"].to_numpy().reshape(4, -1))
    prices = results["balance"].set_index(["b", "t"])["shadow price"]
    assert prices.to_numpy() == pytest.approx(-multipliers.ravel())
    assert (prices["North", "evening"], prices["East", "evening"]) == pytest.approx((28, 95))
