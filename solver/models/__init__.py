"""The built-in models. Each is one file here that defines `MODEL`; `all_on_4.py` is `all-on-4`.

To add an output to one:

1. Declare it in the model's `outputs`, and return its value from the model's `measure`. For an output of all the jaw
   models, do both in `jaw/outputs.py`.
2. Raise the model's `post_version`, so that stored cases are measured again. If the solution itself changes, raise its
   `version` instead.
3. Record the new results with `python tests/solver/test_pinned_results.py`.
"""

import pkgutil
from importlib import import_module

from osseo.names import lookup
from osseo.solver.model import Model


def names() -> list[str]:
    """Return the names of the built-in models."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def get(name: str) -> Model:
    """Return the built-in model with that name. Raise if there is none."""
    module = lookup("model", name, names()).replace("-", "_")
    return import_module(f".{module}", __name__).MODEL
