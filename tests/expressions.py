"""Random expressions as text, and their values, for tests of the algebra that need no solver."""

import re

import numpy as np

from lagrange.evaluation.evaluate import evaluate
from lagrange.syntax.elaborate import elaborate_expression
from lagrange.syntax.parser import parse_document, parse_expression

DECLARATIONS = """
dim n >= 3, m >= 2
param A[m, n], B[n, n], S[n, n] pd, a[n], b[m], w[n] > 0, c > 0, d, go[m] in 1..n
var x[n], y[m], X[n, n], Y[m, n], t > 0, s, u[n] > 0, h[0..n], F[i in n, j in n if i < j]
"""
DOCUMENT = parse_document(DECLARATIONS)

SCALARS = ["c", "d", "t", "s", "2", "(1/3)", "x[1]", "h[0]", "h[n]", "X[1, n]"]
LEAVES = {
    "": SCALARS,
    "n": ["a", "w", "x", "u", "X[2]", "A[1]", "X[:, n]", "ones(n)", "h[1..n]", "h[0..n - 1]", "diag(X)"],
    "m": ["b", "y", "Y[:, 2]", "ones(m)"],
    "nn": ["B", "S", "X", "X'", "F", "eye(n)", "inv(S)"],
    "mn": ["A", "Y"],
}
ANY_SHAPE = ["({0} + {0})", "({0} - {0})", "({s}*{0})", "({0}/c)", "(-{0})", "({0} .* {0})", "abs({0})", "pos({0})"]
ANY_SHAPE += ["({0} + {s})", "({0}.^2)", "max({0}, {0})", "min({0}, 1)", "exp({0}/9)", "({0}/t)"]
RULES = {
    "": [
        *("sum({n})", "sum({mn})", "({n}'*{n})", "({m}'*{mn}*{n})", "trace({nn})", "dot({mn}, {mn})", "mean({m})"),
        *("norm({n})", "norm({m}, 1)", "norm({n}, inf)", 'norm({mn}, "fro")', "max({n})", "min({nn})"),
        *("sum({n}[i]*{n}[i] for i in n)", "sum({n}[i + 1]*{n}[i] for i in 1..n - 1)", "log(sum(exp({m}/9)))"),
        *("sum({nn}[i, j] for i in n, j in n if i < j)", "sum({n}[go[k]]*{m}[k] for k in m)"),
        *("max({n}[i] for i in n if w[i] > 1 or i == 1)", "sum(norm({mn}[k]) for k in m)", "norm(diff({n}))"),
        *("sum({n}[k]*{n}[i] for i in n, k in 1..i)", "norm([{n}, {s}])", "sum({n}[mod(i, n) + 1]*i for i in n)"),
    ],
    "n": [
        *("({nn}*{n})", "({mn}'*{m})", "diag({nn})", "cumsum({n})", "({n} ./ w)", "sum({mn}, axis=0)"),
        *("[{s}, diff({n})]", "sum({m}[k]*{mn}[k] for k in m)", "[sum({m}[k] for k in m if go[k] == i) for i in n]"),
    ],
    "m": ["({mn}*{n})", "sum({mn}, axis=1)", "norm({mn}, 2, axis=1)", "[{n}[go[k]] for k in m]"],
    "nn": ["({nn}*{nn})", "({mn}'*{mn})", "diag({n})", "({n}*{n}')", "({nn})'"],
    "mn": ["({mn}*{nn})", "({m}*{n}')", "(diag({m})*{mn})"],
}


class _Holes(dict):
    def __init__(self, random, depth):
        self.random, self.depth = random, depth

    def __missing__(self, shape):
        return f"({random_text(self.random, shape.replace('s', ''), self.depth - 1)})"


def random_text(random, shape, depth):
    if depth <= 0 or random.random() < 0.15:
        return random.choice(LEAVES[shape])
    rule = random.choice(RULES[shape] if random.random() < 0.6 else ANY_SHAPE)
    rule = re.sub(r"\b[ijk]\b", rf"\g<0>{depth}", rule)
    return rule.replace("{0}", "{" + (shape or "s") + "}").format_map(_Holes(random, depth))


def tensor_of(text):
    return elaborate_expression(DOCUMENT, parse_expression(text))


def random_values(seed, n=4, m=3):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(n, n))
    shapes = {"A": (m, n), "B": (n, n), "a": n, "b": m, "d": (), "x": n, "y": m, "X": (n, n), "Y": (m, n), "s": ()}
    values = {name: rng.normal(size=shape) for name, shape in {**shapes, "h": n + 1}.items()}
    values |= {name: rng.uniform(0.5, 2, size=shape) for name, shape in {"w": n, "c": (), "t": (), "u": n}.items()}
    values |= {"S": root @ root.T + np.eye(n), "go": rng.integers(1, n + 1, size=m), "n": n, "m": m}
    return values | {"F": np.triu(rng.normal(size=(n, n)), 1)}


def value_of(tensor, values):
    return np.asarray(evaluate(tensor, values), dtype=float)
