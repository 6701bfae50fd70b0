"""Finite-element campaigns and validated surrogates for implant biomechanics.

Each function is in the module of its own name in `osseo.campaign.api`. It is imported when it is first used, so that
a quick command pays for no more than it needs.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from .errors import InputError, OsseoError
from .version import VERSION

if TYPE_CHECKING:
    from .campaign.api.cancel import cancel
    from .campaign.api.converge import converge
    from .campaign.api.dry_run import dry_run
    from .campaign.api.export import export
    from .campaign.api.init import init
    from .campaign.api.load import load
    from .campaign.api.open_store import open_store
    from .campaign.api.optimize import optimize
    from .campaign.api.predict import predict
    from .campaign.api.predict_table import predict_table
    from .campaign.api.report import report
    from .campaign.api.results import results
    from .campaign.api.run import run
    from .campaign.api.solve import solve
    from .campaign.api.status import status
    from .campaign.api.submit import submit
    from .campaign.api.train import train

if sys.platform == "win32":
    _USE_WSL = "Osseo does not run on Windows itself. Use WSL: run `wsl --install`, then install Osseo inside it."
    # The command imports this package before its own error handling begins. `python -m osseo` is still "-m" here.
    if sys.argv[0] == "-m" or sys.argv[0].endswith(("osseo", "osseo.exe")):
        sys.exit(_USE_WSL)
    raise ImportError(_USE_WSL)

__version__ = VERSION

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


def __getattr__(name: str) -> object:
    """Import a function of the API when it is asked for."""
    if name not in __all__:
        raise AttributeError(f"module 'osseo' has no attribute {name!r}")
    module = import_module(f"osseo.campaign.api.{name}")
    return getattr(module, name)
