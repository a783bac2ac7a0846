"""The `%%opt` cell magic, which `%load_ext lagrange` registers."""

from __future__ import annotations

import keyword
from typing import Any

from lagrange.errors import LagrangeError
from lagrange.model import Model, parse


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError

    def opt(line: str, cell: str) -> Model:
        """Defines a model from the cell, and shows it. `%%opt svm` calls it svm; the default name is model."""
        name = line.strip() or "model"
        if not name.isidentifier() or keyword.iskeyword(name):
            raise UsageError(f"{name!r} is not a Python name; write  %%opt NAME  and start the model on the next line")
        try:
            model = parse(cell)
        except LagrangeError as error:
            raise UsageError(str(error)) from None  # IPython shows this one without a traceback.
        shell.user_ns[name] = model
        return model

    shell.register_magic_function(opt, magic_kind="cell")
