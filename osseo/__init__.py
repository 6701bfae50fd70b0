"""Finite-element campaigns and validated surrogates for implant biomechanics.

Each name is imported when it is first used, so that a quick command pays for no more than it needs.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, OsseoError

if TYPE_CHECKING:
    from .campaign.cancel import cancel
    from .campaign.export import export, open_store, results
    from .campaign.optimizing import optimize
    from .campaign.predicting import load, predict, predict_table
    from .campaign.preview import dry_run
    from .campaign.report.writing import report
    from .campaign.single import solve
    from .campaign.stages import run, train
    from .campaign.status import status
    from .campaign.submitting import submit
    from .campaign.sweep import converge
    from .campaign.templates import init

if sys.platform == "win32":
    _USE_WSL = "Osseo does not run on Windows itself. Use WSL: run `wsl --install`, then install Osseo inside it."
    # The command imports this package before its own error handling begins. `python -m osseo` is still "-m" here.
    if sys.argv[0] == "-m" or sys.argv[0].endswith(("osseo", "osseo.exe")):
        sys.exit(_USE_WSL)
    raise ImportError(_USE_WSL)

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "OsseoError",
    "cancel",
    "converge",
    "dry_run",
    "export",
    "init",
    "load",
    "open_store",
    "optimize",
    "predict",
    "predict_table",
    "report",
    "results",
    "run",
    "solve",
    "status",
    "submit",
    "train",
]

_MODULES = {
    "cancel": ("cancel",),
    "export": ("export", "open_store", "results"),
    "optimizing": ("optimize",),
    "report.writing": ("report",),
    "predicting": ("load", "predict", "predict_table"),
    "preview": ("dry_run",),
    "single": ("solve",),
    "stages": ("run", "train"),
    "status": ("status",),
    "submitting": ("submit",),
    "sweep": ("converge",),
    "templates": ("init",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f".campaign.{module}", __name__), name)
    raise AttributeError(f"module 'osseo' has no attribute {name!r}")
