"""Seeded random convex models, each also built in cvxpy. `python -m tests.random_convex` checks 2,000.

Every model is grown around one point, at which all arguments are inside their domains and all inequalities
are slack; every variable is confined, or pulled to a target by a square. So strong duality holds.
"""

import argparse
import collections
import contextlib
import itertools
import random
import warnings
from dataclasses import dataclass
from operator import add, sub

import cvxpy as cp
import numpy as np

import lagrange
from tests.convex_forms import CONCAVE, CONVEX, ENTRYWISE, EVEN, NEITHER, OF_MATRIX, OF_VECTOR, REDUCTIONS

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Piece:
    text: str
    twin: cp.Expression


def joined(left, sign, right):
    twin = {"+": add, "-": sub}[sign](left.twin, right.twin)
    return Piece(f"{left.text} + {right.text}" if sign == "+" else f"{left.text} - ({right.text})", twin)


def shifted(piece, amount):
    amount = round(float(amount), 2)
    return Piece(f"{piece.text} {'-' if amount < 0 else '+'} {abs(amount)}", piece.twin + amount)


def bent(piece, curvature, wanted):
    return piece if curvature == wanted else Piece(f"(-{piece.text})", -piece.twin)


class RandomModel:
    """A shape is None for a scalar, or a dim's name and the index to write its entry at ("" for the whole vector)."""

    def __init__(self, seed):
        self.pick, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.sizes = {"m": self.pick.randint(2, 4), "n": self.pick.randint(2, 4), "k": self.pick.randint(2, 3)}
        self.data, self.params, self.lets, self.serial = dict(self.sizes), [], [], itertools.count(1)
        self.declared, self.rows, self.conditions, self.pulls = [], [], [], []
        self.chosen = slice(None)
        self.x = self.variable("x", "n")
        self.t = self.variable("t", None) if self.chance(0.5) else None
        self.S = self.matrix_variable() if self.chance(0.15) else None
        sense = self.pick.choice([CONVEX, CONVEX, CONCAVE])
        objective = self.scalar(sense, self.pick.randint(1, 3))
        for pull in self.pulls:
            objective = joined(objective, "+" if sense == CONVEX else "-", pull)
        for _ in range(self.pick.randint(0, 3)):
            self.pick.choice([self.inequality] * 5 + [self.equation, self.matrix_inequality])()
        head = ["dim m, n, k", *self.params, *self.declared, *self.lets]
        goal = f"{'minimize' if sense == CONVEX else 'maximize'} {objective.text}"
        self.text = "\n".join([*head, goal, *(["subject to", *self.rows] if self.rows else [])]) + "\n"
        self.twin = cp.Problem((cp.Minimize if sense == CONVEX else cp.Maximize)(objective.twin), self.conditions)

    def chance(self, probability):
        return self.pick.random() < probability

    def param(self, letter, dims, attribute="", value=None):
        name = f"{letter}{next(self.serial)}"
        shape = [self.sizes[dim] for dim in dims]
        self.data[name] = self.rng.normal(size=shape).round(2) * 0.6 if value is None else value
        self.params.append(f"param {name}{'[' + ', '.join(dims) + ']' if dims else ''} {attribute}".rstrip())
        return name, self.data[name]

    def state(self, text, *conditions):
        self.rows.append(f"  row{len(self.rows) + 1}: {text}")
        self.conditions += conditions

    def variable(self, name, dim):
        twin = cp.Variable(self.sizes[dim] if dim else ())
        twin.value = self.rng.uniform(0.2, 0.8, twin.shape)
        domain = self.pick.choice(["", "", ">= 0", "<= 1", "in [-1, 2]"])
        self.declared.append(f"var {name}{f'[{dim}]' if dim else ''} {domain}".rstrip())
        self.conditions += {">= 0": [twin >= 0], "<= 1": [twin <= 1], "in [-1, 2]": [twin >= -1, twin <= 2]}.get(
            domain, []
        )
        holder = self.pick.choice(["pull", "pull", "box", "ball"])
        if domain.startswith("in"):
            return twin
        if holder == "box":
            self.state(f"-1 <= {name} <= 2", twin >= -1, twin <= 2)
        elif holder == "ball":
            self.state(f"norm({name}) <= 2", cp.norm(twin) <= 2)
        else:
            target, value = self.param("g", [dim] if dim else [])
            self.pulls.append(Piece(f"1/2*norm({name} - {target})^2", cp.sum_squares(twin - value) / 2))
        return twin

    def matrix_variable(self):
        twin = cp.Variable((self.sizes["k"],) * 2, symmetric=True)
        twin.value = np.eye(self.sizes["k"]) / 2
        if self.chance(0.5):
            self.declared.append("var S[k, k] psd")
            self.state("trace(S) <= 3", twin >> 0, cp.trace(twin) <= 3)
        else:
            self.declared.append("var S[k, k] symmetric")
            self.pulls.append(Piece("sum_squares(S)", cp.sum_squares(twin)))
        return twin

    def vector_shape(self):
        return self.pick.choice("mn"), self.pick.choice(["", "i"])

    def affine(self, shape):
        dim, index = shape or (None, "")
        at = f"[{index}]" if index else ""
        if dim == "n" and self.chance(0.4):
            piece = Piece(f"x{at}", self.x)
        elif dim:
            name, value = self.param("A", [dim, "n"])
            spellings = [f"{name}{at}'*x", f"sum({name}[{index}, j]*x[j] for j in n)"] if index else [f"{name}*x"]
            piece = Piece(self.pick.choice(spellings), value @ self.x)
        else:
            name, value = self.param("c", ["n"])
            piece = Piece(self.pick.choice([f"{name}'*x", f"sum({name}[j]*x[j] for j in n)"]), value @ self.x)
        if self.t is not None and self.chance(0.4):
            piece = joined(piece, self.pick.choice("+-"), Piece("t", self.t))
        if self.S is not None and self.chance(0.3):
            name, value = self.param("C", ["k", "k"])
            piece = joined(piece, "+", Piece(f"trace({name}*S)", cp.trace(value @ self.S)))
        if self.chance(0.6):
            name, value = self.param("b", [dim] if dim else [])
            piece = joined(piece, self.pick.choice("+-"), Piece(name + at, value))
        return self.frozen(piece) if index else piece

    def symmetric(self, positive):
        if self.S is not None and self.chance(0.7):
            piece = Piece("S", self.S)
        else:
            name, value = self.param("B", ["k", "n"])
            piece = Piece(f"{name}*diag(x)*{name}'", value @ cp.diag(self.x) @ value.T)
        root = self.rng.normal(size=piece.twin.shape) * 0.6
        value = root @ root.T + np.eye(len(root)) / 2 if positive else root + root.T
        return joined(piece, "+", Piece(*self.param("F", ["k", "k"], "symmetric", value)))

    def tamed(self, piece, positive=False):
        """Of moderate size at the central point."""
        divisor = int(np.abs(piece.twin.value).max() / 1.5) + 1
        if divisor > 1:
            piece = Piece(f"({piece.text})/{divisor}", piece.twin / divisor)
        return shifted(piece, self.pick.uniform(0.5, 1) - np.min(piece.twin.value)) if positive else piece

    def composed(self, form, wanted, depth, shape):
        if form.direction == NEITHER or depth <= 1:
            inner = self.affine(shape)
        elif form.direction == EVEN:
            inner = self.grown(CONVEX, depth - 1, shape)
            inner = Piece(f"pos({inner.text})", cp.pos(inner.twin))
        else:
            inner = self.grown(form.curvature * form.direction, depth - 1, shape)
        return self.applied(form, wanted, self.tamed(inner, form.positive))

    def applied(self, form, wanted, inner):
        piece = Piece(self.pick.choice(form.spellings).format(inner.text), form.twin(inner.twin))
        return bent(piece, form.curvature, wanted)

    def grown(self, wanted, depth, shape):
        return self.entrywise(wanted, depth, shape) if shape else self.scalar(wanted, depth)

    def entrywise(self, wanted, depth, shape):
        dim, index = shape or (None, "")
        times = ".*" if dim and not index else "*"
        way = self.pick.choice(["atom"] * 8 + ["add", "weigh", "share", "max", "rel_entr", "perspective"])
        if way == "atom":
            return self.composed(self.pick.choice(ENTRYWISE), wanted, depth, shape)
        if way == "add":
            return joined(self.entrywise(wanted, depth, shape), "+", self.affine(shape))
        if way == "weigh":
            inner = self.entrywise(wanted, depth, shape)
            value = self.rng.uniform(0.3, 2, inner.twin.shape)
            name, _ = self.param("w", [dim] if dim else [], self.pick.choice(["> 0", ">= 0"]), value)
            return Piece(
                f"{name}{f'[{index}]' if index else ''} {times} ({inner.text})", cp.multiply(value, inner.twin)
            )
        if way == "share":
            inner = self.entrywise(wanted, depth, shape)
            name, value = self.param("h", [], "in [0, 1]", round(self.pick.uniform(0.1, 0.9), 2))
            return Piece(f"(1 - {name})*({inner.text})", (1 - value) * inner.twin)
        if way == "max":
            left, right = self.grown(wanted, max(depth - 1, 1), shape), self.affine(shape)
            name, twin = ("max", cp.maximum) if wanted == CONVEX else ("min", cp.minimum)
            return Piece(f"{name}({left.text}, {right.text})", twin(left.twin, right.twin))
        u, v = (self.tamed(self.affine(shape), positive=True) for _ in range(2))
        if way == "rel_entr":
            name = self.pick.choice(["rel_entr", "kl_div"])
            return bent(Piece(f"{name}({u.text}, {v.text})", getattr(cp, name)(u.twin, v.twin)), CONVEX, wanted)
        scale = self.new_scale()
        s, ratio = scale.twin + 0 * u.twin, f"({u.text})/{scale.text}"
        options = [(f"log(1 + {ratio})", -cp.rel_entr(s, s + u.twin)), (f"entr({ratio})", -cp.rel_entr(u.twin, s))]
        if not dim:
            options.append((f"sqrt({ratio})", cp.geo_mean(cp.hstack([u.twin, s]))))
        text, twin = self.pick.choice(options)
        return bent(Piece(f"{scale.text}*{text}", twin), CONCAVE, wanted)

    def new_scale(self):
        name, twin = f"s{next(self.serial)}", cp.Variable()
        twin.value = 1
        self.declared.append(f"var {name} in [0, 2]")
        self.conditions += [twin >= 0, twin <= 2]
        return Piece(name, twin)

    def scalar(self, wanted, depth):
        ways = ["reduce"] * 5 + ["vector"] * 5 + ["entry", "entry", "add", "add", "matrix", "quadratic", "quotient"]
        way, (dim, index) = self.pick.choice([*ways, "steps", "groups"]), self.vector_shape()
        if way == "reduce":
            name, twin, _ = self.pick.choice([item for item in REDUCTIONS if item[2] != -wanted])
            loop, chosen = self.loop(index, dim, name != "mean") if index else ("", slice(None))
            with self.only(chosen):
                body = self.entrywise(wanted, depth, (dim, index))
            return Piece(f"{name}({body.text}{loop})", twin(body.twin[chosen]))
        if way == "steps":
            form = self.pick.choice([form for form in ENTRYWISE if not form.positive])
            body = self.applied(form, wanted, Piece("x[i] - x[i - 1]/2", self.x[1:] - self.x[:-1] / 2))
            return Piece(f"sum({body.text} for i in 2..n)", cp.sum(body.twin))
        if way == "groups":
            form = self.pick.choice([form for form in OF_VECTOR if not form.positive])
            name, value = self.param("D", ["k", dim, "n"])
            text = self.pick.choice(form.spellings).format(f"{name}[l]*x")
            return bent(
                Piece(f"sum({text} for l in k)", sum(form.twin(D @ self.x) for D in value)), form.curvature, wanted
            )
        if way == "vector":
            return self.composed(self.pick.choice(OF_VECTOR), wanted, depth, (dim, ""))
        if way == "entry":
            return self.entrywise(wanted, depth, None)
        if way == "add":
            return joined(self.scalar(wanted, depth), "+", self.scalar(wanted, 1))
        if way == "matrix":
            form = self.pick.choice(OF_MATRIX)
            return self.applied(form, wanted, self.symmetric(form.positive))
        u = self.named(self.affine((dim, index)), dim, index)
        if way == "quotient":
            below = self.tamed(self.entrywise(CONCAVE, 1, None) if depth > 1 else self.affine(None), positive=True)
            piece = Piece(f"quad_over_lin({u.text}, {below.text})", cp.sum(cp.quad_over_lin(u.twin, below.twin)))
            return bent(piece, CONVEX, wanted)
        definite = self.pick.choice(["psd", "pd"])
        root = self.rng.normal(size=(self.sizes[dim] + (2 if definite == "pd" else -1), self.sizes[dim])) * 0.6
        name, _ = self.param("P", [dim, dim], definite, root.T @ root)
        text = self.pick.choice([f"quad_form({u.text}, {name})", f"{u.text}'*{name}*{u.text}"])
        return bent(Piece(text, cp.sum_squares(root @ u.twin)), CONVEX, wanted)

    def loop(self, index, dim, filtered=True):
        """A `for` clause, and which entries it takes."""
        way = self.pick.choice(["all"] * 4 + ["later", "marked"] * filtered)
        if way == "later":
            return f" for {index} in 2..{dim}", slice(1, None)
        if way == "marked":
            name, marks = self.param("u", [dim], value=self.rng.permutation(self.sizes[dim]) % 2)
            return f" for {index} in {dim} if {name}[{index}] > 0", np.flatnonzero(marks)
        return f" for {index} in {dim}", slice(None)

    @contextlib.contextmanager
    def only(self, chosen):
        outer, self.chosen = self.chosen, chosen
        yield
        self.chosen = outer

    def frozen(self, piece):
        """Constant in the entries that the loop leaves out, so that cvxpy keeps no domain for them."""
        taken = np.zeros(piece.twin.shape)
        taken[self.chosen] = 1
        return Piece(piece.text, cp.multiply(taken, piece.twin) + (1 - taken) * piece.twin.value)

    def named(self, piece, dim, index):
        name = f"r{next(self.serial)}"
        self.lets.append(f"let {name}{f'[{index} in {dim}]' if index else ''} = {piece.text}")
        return Piece(name, piece.twin)

    def inequality(self):
        shape, side = self.vector_shape() if self.chance(0.5) else None, self.pick.choice([CONVEX, CONCAVE])
        loop, chosen = self.loop(shape[1], shape[0]) if shape and shape[1] else ("", slice(None))
        with self.only(chosen):
            body = self.affine(shape) if self.chance(0.2) else self.grown(side, self.pick.randint(1, 2), shape)
        piece = self.tamed(body)
        bound = round(side * float(np.max(side * piece.twin.value) + self.pick.uniform(0.1, 1)), 2)
        relation = "<=" if side == CONVEX else ">="
        self.state(
            f"{piece.text} {relation} {bound}{loop}",
            side * (piece.twin[chosen] if loop else piece.twin) <= side * bound,
        )

    def equation(self):
        piece = self.affine(None)
        name, value = self.param("e", [], value=float(piece.twin.value))
        self.state(f"{piece.text} == {name}", piece.twin == value)

    def matrix_inequality(self):
        piece = self.symmetric(positive=False)
        shift = round(0.5 - float(np.linalg.eigvalsh(piece.twin.value)[0]), 2)
        self.state(f"{piece.text} >> {-shift}*eye(k)", piece.twin + shift * np.eye(self.sizes["k"]) >> 0)


def reference_value(problem):
    for variable in problem.variables():
        variable.value = None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return problem.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)


def faults(seed):
    """What keeps this seed's model from being strong, with all its values within the tolerance of cvxpy's."""
    made = RandomModel(seed)
    expected, model = reference_value(made.twin), lagrange.parse(made.text)
    report = model.solve(made.data)
    found = [] if report.duality == "strong" else [f"the verdict is {report.duality}"]
    printed = lagrange.parse(str(model.dual())).solve(made.data)
    for side, value in (
        ("primal", report.primal.value),
        ("dual", report.dual.value),
        ("printed dual", printed.primal.value),
    ):
        if value is None or not abs(value - expected) <= TOLERANCE * max(1, abs(expected)):
            found.append(f"the {side} has the value {value}, and cvxpy finds {expected} ({made.twin.status})")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--show", action="store_true", help="print each model that falls short")
    options, tally = parser.parse_args(), collections.Counter()
    for seed in range(options.first, options.first + options.count):
        try:
            found = faults(seed)
        except Exception as error:
            found = [f"{type(error).__name__}: {error}"]
        tally[bool(found)] += 1
        if found:
            print(f"seed {seed}: {'; '.join(found)}", RandomModel(seed).text * options.show, sep="\n", flush=True)
    print(f"{tally[False]} of {options.count} are strong, and agree with cvxpy within {TOLERANCE}")
    return tally[True] > options.count / 100


if __name__ == "__main__":
    raise SystemExit(main())
