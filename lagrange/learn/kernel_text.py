"""A dual in terms of the Gram matrix, as a model that can be read and run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from lagrange import tree
from lagrange.algebra.problem import Output
from lagrange.data.roles import prediction_of
from lagrange.duals import derive
from lagrange.learn.kernel_trick import KernelForm, no_kernel
from lagrange.learn.model_roles import Roles
from lagrange.model import Model
from lagrange.printing.fold.document import builder_for, fold_output, fold_problem
from lagrange.syntax.traversal import descendants
from lagrange.syntax.writer import write_node


def kernel_dual(model: Model) -> Model:
    """Return the dual with a Gram matrix in place of the samples, or raise an error that says why there is none."""
    form = KernelForm(derive(model.problem), Roles(model.problem))
    outputs = tuple(form.derivation.recovered.values())
    source = tree.Document(tuple(_with_gram(model.document, form)))
    statements = list(fold_problem(dataclasses.replace(form.derivation.dual, outputs=outputs), source).statements)
    remark = _remark(model, form)
    if outputs:
        statements[-1] = dataclasses.replace(statements[-1], comment=remark)
    return Model(tree.Document(tuple(_without_unused_dims(statements, form.roles))))


def _remark(model: Model, form: KernelForm) -> str:
    X = form.roles.matrix.name
    remark = ", ".join(f"{name} = {X}'*{symbol.name}" for name, symbol in form.products.coefficients.items())
    if (prediction := prediction_of(model.problem)) is None:
        return remark
    formula = prediction.value.with_entry(form.products.rewritten(prediction.value.expr))
    if form.products.uses_features(formula.expr):
        raise no_kernel(form.roles, "the prediction")
    written = fold_output(Output(prediction.name, formula), builder_for(form.derivation.primal))
    subject = "the prediction of each sample" if written.loops else "the prediction"
    return f"{remark}, so {subject} is {write_node(written.value)}"


def _with_gram(document: tree.Document, form: KernelForm) -> Iterator[tree.Statement]:
    kept = {symbol.name for symbol in form.derivation.dual.symbols}
    for statement in document.statements:
        if not isinstance(statement, tree.Declaration) or statement.kind != "param":
            yield statement
            continue
        for item in statement.items:
            if item.name == form.roles.matrix.name and item.shape is not None:
                rows = dataclasses.replace(item.shape.bindings[0], index=None)
                description = "the inner products of the samples"
                gram = tree.Declared(
                    form.products.gram.name, tree.Loops((rows, rows)), (tree.Attribute("psd"),), None, description
                )
                yield tree.Declaration("param", (gram,))
        if others := tuple(item for item in statement.items if item.name in kept):
            yield dataclasses.replace(statement, items=others)


def _without_unused_dims(statements: list[tree.Statement], roles: Roles) -> Iterator[tree.Statement]:
    used = {part.name for part in descendants(tree.Document(tuple(statements))) if isinstance(part, tree.Name)}
    unused = roles.feature.hi.names - used
    for statement in statements:
        if not isinstance(statement, tree.Declaration):
            yield statement
        elif items := tuple(item for item in statement.items if item.name not in unused):
            yield dataclasses.replace(statement, items=items)
