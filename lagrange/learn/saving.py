"""A fit as plain JSON. Every later release must open every format that is written here."""

from __future__ import annotations

import itertools
import json
import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from lagrange.data.instance import Instance
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array
from lagrange.files import read_text, write_text
from lagrange.learn.basis import Basis
from lagrange.learn.fit import Fit, FitPart
from lagrange.learn.kernels import OPTION_NAMES, Kernel, dense
from lagrange.learn.prediction import Predictor
from lagrange.model import parse
from lagrange.syntax.writer import write_document

KIND, FORMATS = "lagrange fit", (1, 2)

_Kind = TypeVar("_Kind")


def save_fit(fit: Fit, path: Path) -> None:
    if callable(fit.kernel.kind):
        raise LagrangeError("a fit with a Python function for its kernel cannot be saved", "use a precomputed kernel")
    basis, target = fit.basis, fit.rule.roles.target
    # A reader of format 1 knows a vector for the target, and one score for each part.
    is_plain = target is not None and len(target.axes) == 1 and not fit.rule.columns and not fit.targets
    content = {
        "kind": KIND,
        "format": 1 if is_plain else 2,
        "model": write_document(fit.document),
        "params": dict(fit.params),
        "columns": basis.columns,
        "headed": fit.headed,
        "polynomial": int(basis.degree),
        "formulas": basis.formulas,
        "centre": _listed(basis.centre),
        "spread": _listed(basis.spread),
        "kernel": {"kind": fit.kernel.kind, **{name: float(value) for name, value in fit.kernel.options.items()}},
        "classes": fit.classes,
        **({} if is_plain else {"targets": fit.targets}),
        "parts": [_stored(part) for part in fit.parts],
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in content.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _stored(part: FitPart) -> dict[str, Any]:
    values = {name: _listed(value) for name, value in part.values.items()}
    return {"pair": part.pair, "values": values, "anchors": _anchors(part.anchors)}


def _listed(array: Any) -> Any:
    return array if array is None or isinstance(array, int) else dense(array).tolist()


def _anchors(anchors: Any) -> Any:
    if not sparse.issparse(anchors):
        return _listed(anchors)
    return {"starts": anchors.indptr.tolist(), "columns": anchors.indices.tolist(), "values": anchors.data.tolist()}


def load_fit(path: Path) -> Fit:
    remake = "make one with  lagrange fit MODEL --data TABLE --target COLUMN -o FILE"
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise LagrangeError(f"{path} is not a saved fit, or is cut short: {error}", remake) from None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise LagrangeError(f"{path} is not a saved fit", remake)
    if (found := content.get("format")) not in FORMATS or isinstance(found, bool):
        raise LagrangeError(
            f"{path} is a fit of format {found!r:.20}, and this release reads formats 1 and 2", "upgrade lagrange"
        )
    try:
        return _fit(content)
    except LagrangeError as error:
        raise LagrangeError(f"the fit in {path} is damaged: {error.cause}", remake) from None


def _fit(content: dict[str, Any]) -> Fit:
    model, columns = parse(_field(content, "model", str)), _texts(content, "columns")
    if not columns:
        raise LagrangeError("it has no columns")
    plain = Basis(columns, _field(content, "polynomial", int), _texts(content, "formulas"))
    width = len(plain.names)
    scaled = content.get("centre") is not None or content.get("spread") is not None
    centre, spread = (_array(content, key, (width,)) if scaled else None for key in ("centre", "spread"))
    if spread is not None and not (spread > 0).all():
        raise LagrangeError("spread is not positive")
    stated = _field(content, "kernel", dict)
    options = {name: float(_array(stated, name, ())) for name in OPTION_NAMES if name in stated}
    kernel = Kernel(_field(stated, "kind", str), **options)
    if lacking := [name for name in kernel.takes if name != "sigma" and name not in options]:
        raise LagrangeError(f"its kernel has no {lacking[0]}")
    rule, classes = Predictor(model.problem, kernel.implicit), _texts(content, "classes")
    stored = _field(content, "parts", list)
    targets = _texts(content, "targets") if content["format"] > 1 else ()
    by_pairs, names = rule.roles.classifies and rule.roles.class_axis is None, classes or targets or ("",)
    count = math.comb(len(classes), 2) if by_pairs else len(stored) if targets else 1
    if not 0 < count == len(stored) or (len(classes) < 2 if rule.roles.classifies else classes):
        raise LagrangeError(f"its {len(stored)} parts do not fit its {len(classes)} classes and its model")
    pairs = itertools.combinations(range(len(classes)), 2) if by_pairs else [None] * count
    parts = tuple(_part(part, pair, rule, kernel, width) for part, pair in zip(stored, pairs, strict=True))
    has_numbers = rule.roles.target is not None and not classes
    scores = sum(rule.width(part.values) for part in parts)
    if (targets and not has_numbers) or not (by_pairs or scores == len(names)):
        raise LagrangeError(f"its {scores} scores do not fit its classes and its targets")
    params = {name: float(_array(content["params"], name, ())) for name in _field(content, "params", dict)}
    basis = Basis(columns, plain.degree, plain.formulas, centre, spread)
    if not (headed := _field(content, "headed", bool)) and not all(name.split("=")[0].isdecimal() for name in columns):
        raise LagrangeError("its columns are neither headings nor numbers")
    return Fit(model.document, basis, kernel, classes, parts, params, headed, targets)


def _part(stored: Any, pair: tuple[int, int] | None, rule: Predictor, kernel: Kernel, width: int) -> FitPart:
    given = _field(stored, "values", dict)
    if stored.get("pair") != (pair and list(pair)):
        raise LagrangeError("its parts are not in the order of the pairs of classes")
    values: dict[str, Any] = {name: _field(given, name, int) for name in rule.dims}
    sizes = Instance(values)
    if sizes.shape([rule.roles.feature]) != (width,):
        raise LagrangeError(f"its sizes do not fit its {width} features")
    values |= {name: _array(given, name, sizes.shape(symbol.axes)) for name, symbol in rule.needs.items()}
    if not kernel.implicit:
        if stored.get("anchors") is not None:
            raise LagrangeError("it has anchors, but no kernel")
        return FitPart(values, None, pair)
    (count,) = sizes.shape([rule.roles.sample])
    if kernel.kind == "precomputed":
        anchors = _array(stored, "anchors", (count, 1))
        if not np.isin(anchors, np.arange(width)).all():
            raise LagrangeError("anchors names a column that it does not have")
    elif isinstance(stored.get("anchors"), dict):
        anchors = _sparse(stored["anchors"], (count, width))
    else:
        anchors = _array(stored, "anchors", (count, width))
    return FitPart(values, anchors, pair)


def _sparse(stored: dict[str, Any], shape: tuple[int, int]) -> Any:
    size = (len(_field(stored, "values", list)),)
    positions = (
        _array(stored, "columns", size).astype(np.intp),
        _array(stored, "starts", (shape[0] + 1,)).astype(np.intp),
    )
    try:
        matrix = sparse.csr_array((_array(stored, "values", size), *positions), shape=shape)
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise LagrangeError(f"anchors is no sparse matrix: {error}") from None
    return matrix


def _field(content: Any, key: str, kind: type[_Kind]) -> _Kind:
    if not isinstance(content, dict) or key not in content:
        raise LagrangeError(f"it lacks {key}")
    if not isinstance(value := content[key], kind) or (isinstance(value, bool) and kind is not bool):
        raise LagrangeError(f"{key} is {value!r:.40}")
    return value


def _texts(content: Any, key: str) -> tuple[str, ...]:
    texts = tuple(_field(content, key, list))
    if not all(isinstance(text, str) for text in texts):
        raise LagrangeError(f"{key} is not a list of texts")
    return texts


def _array(content: Any, key: str, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(_field(content, key, object), dtype=float)
    except (ValueError, TypeError, OverflowError):
        raise LagrangeError(f"{key} is not an array of numbers") from None
    if array.shape != shape:
        raise LagrangeError(f"{key} has the shape {array.shape}, and should have {shape}")
    if not np.isfinite(array).all():
        raise LagrangeError(f"{key} holds something that is not a finite number")
    return array
