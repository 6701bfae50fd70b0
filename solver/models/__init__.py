"""The built-in models. Each is one file here that defines `MODEL`; `all_on_4.py` is `all-on-4`."""

import pkgutil
from importlib import import_module

from osseo.names import lookup
from osseo.solver.model import Model


def names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def get(name: str) -> Model:
    module = lookup("model", name, names()).replace("-", "_")
    return import_module(f".{module}", __name__).MODEL
