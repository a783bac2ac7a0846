"""The duality engine as the layers above it meet it: with its refusals and remarks in the model's notation."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from lagrange import duality
from lagrange.algebra.nodes import Tensor
from lagrange.algebra.problem import Problem
from lagrange.algebra.terms import is_affine
from lagrange.analysis.facts import Evidence
from lagrange.analysis.unproven import Unproven
from lagrange.duality import Derivation
from lagrange.duality.reductions.fractional import CharnesCooper
from lagrange.duality.reductions.geometric import LogTransform
from lagrange.duality.reductions.squared_norms import SquaredNorms
from lagrange.duality.relaxation import separating_index
from lagrange.duality.remark import Remark
from lagrange.errors import LagrangeError
from lagrange.printing.fold.notation_builder import fold_tensor
from lagrange.syntax.constraints import refuse_strict
from lagrange.syntax.writer import write_node


class NoDual(LagrangeError):
    """The model is well formed, but no dual that is certainly right could be derived for it."""


def derive(problem: Problem, evidence: Evidence | None = None) -> Derivation:
    """Derive the dual of a convex model, and raise NoDual for any other."""
    refuse_strict(problem.constraints)
    with worded_refusals():
        return duality.convex_dual(problem, evidence)


def best_dual(
    problem: Problem,
    evidence: Evidence | None = None,
    relax: Collection[str] | None = None,
    lifted: bool = True,
    ratios: bool = True,
) -> Derivation:
    """Derive the best dual of any model, as `duality.dualize` does, and raise NoDual if there is none."""
    refuse_strict(problem.constraints)
    with worded_refusals():
        return duality.dualize(problem, evidence, relax, lifted, ratios)


@contextmanager
def worded_refusals() -> Iterator[None]:
    """Turn `Unproven` into NoDual, with the culprit written out and the caret under it."""
    try:
        yield
    except Unproven as error:
        texts = [format_expr(subject) for subject in error.subjects]
        cause = "".join(piece + text for piece, text in zip(error.reason.split("{}"), [*texts, ""], strict=True))
        place = error.place
        if place and texts and (found := re.search(rf"(?<!\w){re.escape(max(texts, key=len))}(?!\w)", place.text)):
            place = dataclasses.replace(place, column=found.start() + 1)
        raise NoDual(cause, error.mend, place) from None


def format_expr(subject: Tensor) -> str:
    return write_node(fold_tensor(subject))


def format_remark(remark: Remark) -> str:
    texts = dict.fromkeys(remark.each.format(format_expr(subject)) for subject in remark.subjects)
    return remark.sentence.format(" and ".join(texts))


def assumptions(derivation: Derivation) -> list[str]:
    """List what the dual takes from the data, as clauses."""
    return [format_remark(assumption) for assumption in derivation.assumptions]


def restatement(derivation: Derivation) -> str:
    """Say how the model was restated before it was dualized; "" if it was not."""
    return " ".join(map(format_remark, derivation.reductions.remarks))


def domain_remark(derivation: Derivation) -> str:
    """Say which constraints were also made a domain; "" if none was."""
    sentence = (
        "Dualized on the domain {}, which the constraints imply. "
        "The Lagrange dual over all real values is another problem."
    )
    return (
        format_remark(Remark(sentence, tuple(map(Tensor, derivation.domains)), "{} >= 0")) if derivation.domains else ""
    )


def bound_remark(derivation: Derivation) -> str:
    """Say how the bound differs from that of the Lagrange dual, or that there is none; "" if nothing is amiss."""
    infinite = not derivation.convex and not derivation.weaker and derivation.is_infinite
    bound = "The dual function is infinite everywhere, so the dual gives no bound." if infinite else derivation.weaker
    return " ".join(filter(None, [domain_remark(derivation), bound]))


def caveat(derivation: Derivation) -> str:
    """Say all that a reader of the printed dual must know of its value; "" if there is nothing."""
    return " ".join(filter(None, [restatement(derivation), bound_remark(derivation)]))


def brief_caveats(derivation: Derivation) -> tuple[str, ...]:
    """Say what `caveat` says in sentences that hold no formulas, to stand below a typeset dual."""
    is_infinite = not derivation.convex and not derivation.weaker and derivation.is_infinite
    ratio = derivation.reductions.find(CharnesCooper)
    sentences = {
        "Dualized after Charnes and Cooper's substitution.": ratio,
        "This assumes a feasible point, and denominators of one sign.": ratio,
        "The bound is tight only if the optimal ratio has the right sign.": ratio and ratio.curvature,
        "The optimum is the logarithm of that of the geometric program.": derivation.reductions.find(LogTransform),
        "A bound on a norm was squared before it was dualized.": derivation.reductions.find(SquaredNorms),
        "Dualized on a domain that the primal constraints imply.": derivation.domains,
        "The Lagrange dual over all real values is another problem.": derivation.domains,
        "This may be weaker than the Lagrange dual.": derivation.weaker and not ratio,
        "The dual function is infinite everywhere, and gives no bound.": is_infinite,
    }
    return tuple(sentence for sentence, applies in sentences.items() if applies)


def separation(problem: Problem) -> str:
    """Say, as a predicate, into which independent parts a problem falls; "" if it does not."""
    if not problem.constraints and is_affine(problem.objective):
        return "separates into one problem for each entry of each variable"
    index = separating_index(problem)
    if index is None:
        return ""
    lo, hi = (format_expr(Tensor(end)) for end in (index.lo, index.hi))
    letters = (index.letter or "i").split(",")
    named = f"({', '.join(letters)})" if letters[1:] else letters[0]
    return f"separates over {named} in {hi if lo == '1' else f'{lo}..{hi}'}"
