"""Writing each atom of the Lagrangian as a supremum of affine functions, until the whole is affine."""

from __future__ import annotations

from lagrange.algebra.arrays import inner, is_symmetric
from lagrange.algebra.nodes import ONE, Apply, Expr, Index, Symbol, Tensor, factor_expr, total
from lagrange.algebra.normal import entry, summed
from lagrange.algebra.problem import Cone, Constraint
from lagrange.algebra.rewrite import assume
from lagrange.algebra.terms import factor_terms, is_affine
from lagrange.analysis.collecting import Collection, Weighted, weighted
from lagrange.analysis.convexity import tidied
from lagrange.analysis.facts import Facts
from lagrange.atoms import POS, QUAD_FORM
from lagrange.atoms.base import Conjugate, atom_of
from lagrange.duality.quadratic_forms import expand_shifted_squares
from lagrange.duality.stacks import parts_of, sums_in_parts
from lagrange.duality.state import DualState, Equals, Role, SaddleEquation, condition


def linearize(lagrangian: Expr, variables: dict[str, Symbol], state: DualState) -> Expr:
    """Return a function that is affine in the variables, and whose supremum over new unknowns is the Lagrangian."""
    affine: list[Expr] = []
    waiting = Collection()

    def sort_out(expr: Expr) -> None:
        for part in factor_terms(expr, [name for name in expr.variables if name in variables]):
            if isinstance(part.single, Apply):
                waiting.add(weighted(part))
            else:
                affine.append(part.expr)

    sort_out(lagrangian)
    # Outer atoms go first, since an inner one takes its weight from them and may have a twin outside.
    while atoms := list(waiting):
        deepest = max(_depth(_call(atom)) for atom in atoms)
        for atom in atoms:
            if _depth(_call(atom)) == deepest and waiting.take(atom):
                sort_out(_Conjugation(atom, state).supremum(waiting))
        if deepest == 2:
            # The squares that were inside now have unknowns for weights, as those of constraints have multipliers.
            innermost = total(atom.expr for atom in waiting)
            if (expanded := expand_shifted_squares(innermost, variables, state)) != innermost:
                waiting = Collection()
                sort_out(expanded)
    return total(affine)


def _call(atom: Weighted) -> Apply:
    assert isinstance(atom.function.factor, Apply)
    return atom.function.factor


def _depth(call: Apply) -> int:
    inside = [arg.expr for arg in call.args] + ([] if call.scale is None else [call.scale])
    nested = [f for e in inside for t in e.terms for f, _ in t.factors if isinstance(f, Apply) and f.variables]
    return 1 + max(map(_depth, nested), default=0)


class _Conjugation:
    """A conjugation replaces one family of atoms by the supremum that Fenchel's inequality gives."""

    def __init__(self, atom: Weighted, state: DualState) -> None:
        self.state, self.call, self.family = state, _call(atom), atom.family
        if any(axis in self.family for arg in self.call.args for axis in arg.axes):
            self.call = Apply(self.call.function, tuple(arg.fresh() for arg in self.call.args), self.call.scale)
        self.guard, self.weight = atom.guard, atom.weight
        self.parts = parts_of(self.call, lettered=any(index.letter for index in self.family))
        self.made: list[str] = []
        self.first_constraint = state.rows.end
        self.role: Role = "auxiliary"

    @property
    def known(self) -> Facts:
        return self.state.facts

    def unknown(self, axes: tuple[Index, ...] = (), *, symmetric: bool = False, where: Expr | None = None) -> Tensor:
        if self._is_stacked(axes):
            (stacked,) = axes
            guards = [part.of(ONE if where is None else where, stacked) for part in self.parts]
            pieces = [self.unknown(part.axes, where=guard) for part, guard in zip(self.parts, guards, strict=True)]
            return Tensor(total(p.placed(z.expr, stacked) for p, z in zip(self.parts, pieces, strict=True)), axes)
        indices = self.family + axes
        guard = self.guard * (ONE if where is None else where)
        if not axes and len(indices) >= 2:
            symmetric = is_symmetric(Tensor(factor_expr(self.call) * self.weight * guard, indices))
        name = "t" if self.role == "scale" else "z"
        if self.call.function is QUAD_FORM and name == "z" and not self.known.pd(self.call.args[1]):
            name = "v"
        elif sum(not index.letter for index in indices) >= 2:
            name = name.upper()
        like = Symbol(name, "var", indices, None if guard == ONE else guard, symmetric=symmetric)
        symbol = self.state.auxiliary(self.role, like)
        self.made.append(symbol.name)
        return Tensor(assume(entry(symbol, *indices), self.guard), axes)

    def require(self, expr: Expr, cone: Cone, axes: tuple[Index, ...] = (), *, where: Expr | None = None) -> None:
        guard = self.guard * (ONE if where is None else where)
        if self._is_stacked(axes):
            for part in self.parts:
                self.require(part.of(expr, axes[0]), cone, part.axes, where=part.of(guard, axes[0]))
        else:
            self.state.require(condition(self._tidied(expr), cone, self.family + axes, guard))

    def _is_stacked(self, axes: tuple[Index, ...]) -> bool:
        return bool(self.parts) and axes == self.call.args[0].axes

    def _tidied(self, expr: Expr) -> Expr:
        return tidied(sums_in_parts(expr, self.call.args[0].axes[0], self.parts) if self.parts else expr, self.known)

    def _paired(self, slope: Tensor, argument: Tensor) -> Expr:
        if not self._is_stacked(slope.axes):
            return inner(slope, argument)
        (stacked,) = slope.axes
        return total(summed(p.of(slope.expr, stacked) * p.of(argument.expr, stacked), p.axes) for p in self.parts)

    def supremum(self, twins: Collection) -> Expr:
        """Return what the atom is the supremum of; a twin that shares its unknown is taken out of `twins`."""
        call, atom = self.call, atom_of(self.call)
        curvature = atom.curvature(call, self.known)
        written = self.weight * factor_expr(call)
        opposite = self._take_opposite(twins)
        if opposite is not None:
            written += opposite * factor_expr(Apply(POS, (Tensor(-call.args[0].expr),)))
            slope = self.unknown()
            self.require(slope.expr - self.weight, "<=")
            self.require(-slope.expr - opposite, "<=")
            found = Conjugate((slope,), total(()))
        else:
            found = atom.conjugate(Apply(atom, call.args), self.weight * curvature, self)
        if atom.even:
            self.state.reversible.update(self.made)
        pairing = []
        for position, (slope, argument) in enumerate(zip(found.slopes, atom.unknowns(call), strict=True)):
            pairing.append(self._paired(slope, argument))
            if not is_affine(argument.expr):
                # Only a slope of this sign keeps the inner atoms convex, and the supremum is reached there.
                self.require(
                    slope.expr * -(curvature * atom.monotonicity(call, position, self.known)), "<=", slope.axes
                )
        value = total(pairing) - self._penalty(found, curvature)
        self._keep_points(found, self.weight * curvature)
        conditions = tuple(self.state.rows.since(self.first_constraint))
        self.state.conjugate_domains += conditions
        left, right = (summed(self.guard * side, self.family) for side in (written, value))
        self.state.note("{}", Equals(Tensor(left), Tensor(right), tuple(self.made), conditions))
        return right

    def _take_opposite(self, twins: Collection) -> Expr | None:
        """Return the weight of pos(-u), if this is pos(u) and both are in the Lagrangian."""
        if self.call.function is not POS or not is_affine(self.call.args[0].expr):
            return None
        opposite = factor_expr(Apply(POS, (Tensor(-self.call.args[0].expr),)))
        return twins.take(Weighted(opposite, self.family, self.guard, self.weight))

    def _penalty(self, found: Conjugate, curvature: int) -> Expr:
        """Return the conjugate's value times a perspective's scale, kept affine in the scale by one more unknown."""
        scale, penalty = self.call.scale, self._tidied(found.penalty)
        if scale is None or not scale.variables:
            return penalty * (ONE if scale is None else scale)
        self.role = "scale"
        epigraph = self.unknown().expr
        self.require(penalty - epigraph if found.epigraph is None else found.epigraph(epigraph), "<=")
        if not is_affine(scale):
            self.require(epigraph * (curvature * atom_of(self.call).monotonicity_in_scale(self.call, self.known)), "<=")
        return epigraph * scale

    def _keep_points(self, found: Conjugate, weight: Expr) -> None:
        if not found.points or not (weight.variables or self.known.positive(weight)):
            return
        scale = ONE if self.call.scale is None else self.call.scale
        for point, argument in zip(found.points, self.call.args, strict=False):
            if is_affine(argument.expr):
                difference = assume(argument.at(*point.axes) - scale * point.expr, self.guard)
                equation = Constraint(difference, "==", self.family + point.axes, self.guard)
                self.state.recovery.append(SaddleEquation(equation, weight))
