"""Random linear programs over sets, each as a model and as matrices that plain Python loops have filled.

`python -m tests.random_sets FIRST LAST` compares both optima with that of the printed dual, for a range of seeds.
"""

import itertools
import random
import sys

import numpy as np
import pytest
from scipy.optimize import linprog

import lagrange

WITHIN = {"S": ["N"], "G": ["S"], "A": ["N", "N"], "T": ["A"], "B": ["S", "K"], "R": ["A", "K"]}
KEYS = {"N": "N", "K": "K", "S": "N", "G": "N", "A": "NN", "T": "NN", "B": "NK", "R": "NNK"}
SHAPES = ["N", "S", "G", "A", "T", "B", "R", "NK", "AK", "KS"]
LABELS = {"N": ["a", "b", "new york", "d"], "K": ["p", "q"]}
LETTERS = {"N": "ijlmnuvw", "K": "kpqr"}


def random_members(rng):
    members = {name: [(label,) for label in rng.sample(labels, len(labels))] for name, labels in LABELS.items()}
    for name, factors in WITHIN.items():
        every = [sum(parts, ()) for parts in itertools.product(*(members[factor] for factor in factors))]
        members[name] = rng.sample(every, rng.randint(max(1, len(every) // 3), len(every)))
    return members


def tupled(keys):
    return keys[0] if len(keys) == 1 else f"({', '.join(keys)})"


def label_of(key, bound):
    return key.strip('"') if key.startswith('"') else bound[key]


class Loops:
    """A loop over the entries of a shape, some of whose keys are outer indices or labels, with a random filter."""

    def __init__(self, rng, shape, outer):
        self.kinds, self.parts, self.keys, texts, self.tests = dict(outer), [], [], [], []
        for name in shape:
            before = set(self.kinds)
            keys = [self._key(rng, kind, before) for kind in KEYS[name]]
            self.parts.append((name, keys))
            self.keys += keys
            if set(self.kinds) - before:
                texts.append(f"{tupled(keys)} in {name}")
            elif name in WITHIN:
                self.tests.append(f"{tupled(keys)} in {name}")
        self.holds = self._filter(rng) if rng.random() < 0.5 else lambda bound, members: True
        self.loops, self.condition = ", ".join(texts), " and ".join(self.tests)

    def _known(self, kind, among):
        return [letter for letter in self.kinds if letter in among and self.kinds[letter] == kind]

    def _key(self, rng, kind, before):
        if (known := self._known(kind, before)) and rng.random() < 0.6:
            return rng.choice(known)
        if rng.random() < 0.1:
            return f'"{rng.choice(LABELS[kind])}"'
        letter = next(letter for letter in LETTERS[kind] if letter not in self.kinds)
        self.kinds[letter] = kind
        return letter

    def _filter(self, rng):
        name, wanted = rng.choice([*WITHIN, "N", "N"]), rng.random() < 0.5
        if not self._known("N", self.kinds):
            return lambda bound, members: True
        keys = [rng.choice(self._known(kind, self.kinds) or ['"p"']) for kind in KEYS[name]]
        if name in WITHIN:
            self.tests.append(f"{tupled(keys)} {'in' if wanted else 'not in'} {name}")
            return lambda bound, members: (tuple(label_of(key, bound) for key in keys) in members[name]) == wanted
        other = rng.choice([*self._known("N", self.kinds), '"a"'])
        self.tests.append(f"{keys[0]} {'==' if wanted else '!='} {other}")
        return lambda bound, members: (bound[keys[0]] == label_of(other, bound)) == wanted

    @property
    def text(self):
        return f"for {self.loops}" + f" if {self.condition}" * bool(self.condition)

    def assignments(self, members, outer):
        fresh = [letter for letter in self.kinds if letter not in outer]
        for labels in itertools.product(*(LABELS[self.kinds[letter]] for letter in fresh)):
            bound = {**outer, **dict(zip(fresh, labels, strict=True))}
            found = (tuple(label_of(key, bound) for key in keys) in members[name] for name, keys in self.parts)
            if all(found) and self.holds(bound, members):
                yield bound

    def summed(self, entry):
        if self.loops:
            return f"sum({entry} {self.text})"
        return f"({self.condition})*{entry}" if self.condition else entry


def random_program(seed):
    """Return a model's text, its data, and its optimal value."""
    rng = random.Random(seed)
    members, shapes = random_members(rng), dict(zip("xy", rng.sample(SHAPES, 2), strict=True))
    data = {name: [keys if keys[1:] else keys[0] for keys in found] for name, found in members.items()}
    lines = ["set N, K", *(f"set {name} within {' * '.join(factors)}" for name, factors in WITHIN.items())]
    gains, terms = {}, []
    for name, shape in shapes.items():
        entries = [sum(parts, ()) for parts in itertools.product(*(members[factor] for factor in shape))]
        gains |= {(name, keys): rng.randint(1, 9) for keys in entries}
        data[f"c{name}"] = {keys if keys[1:] else keys[0]: gains[name, keys] for keys in entries}
        lines += [f"param c{name}[{', '.join(shape)}]", f"var {name}[{', '.join(shape)}] in [0, 2]"]
        terms.append(f"sum(c{name} .* {name})")
    lines += [f"maximize {' + '.join(terms)}", "subject to"]
    columns, rows = list(gains), []
    for _ in range(2):
        while not (family := Loops(rng, rng.choice(SHAPES), {})).loops:
            pass
        sums = [
            (rng.choice([1, 2, -1]), name, Loops(rng, shapes[name], family.kinds)) for name in rng.choices("xy", k=2)
        ]
        parts = (f"{weight}*" + loops.summed(f"{name}[{', '.join(loops.keys)}]") for weight, name, loops in sums)
        lines.append(f"  0 + {' + '.join(parts)} <= 1 {family.text}")
        for outer in family.assignments(members, {}):
            rows.append(np.zeros(len(columns)))
            for weight, name, loops in sums:
                for bound in loops.assignments(members, outer):
                    rows[-1][columns.index((name, tuple(label_of(key, bound) for key in loops.keys)))] += weight
    rows.append(np.zeros(len(columns)))
    best = linprog(-np.array(list(gains.values())), rows, np.ones(len(rows)), bounds=(0, 2))
    return "\n".join(lines), data, -best.fun


def check(seed):
    text, data, optimum = random_program(seed)
    model = lagrange.parse(text)
    for side in (model, lagrange.parse(str(model.dual()))):
        report = side.solve(data)
        assert (report.duality, report.primal.value) == ("strong", pytest.approx(optimum, rel=1e-6)), str(side)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        try:
            check(seed)
        except Exception as error:
            print(f"seed {seed}: {error!r}\n{random_program(seed)[0].partition('R within A * K')[2]}\n", flush=True)
