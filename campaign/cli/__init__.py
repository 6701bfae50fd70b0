"""The command line. Each command is a thin call of the Python API, imported only when it runs."""

import logging
import os
import signal
import sys
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from osseo import __version__
from osseo.errors import InputError, OsseoError
from osseo.notes import LOGGER

from .campaigns import cancel, drive, export, init, report, run, status, submit
from .cases import converge, solve
from .surrogates import optimize, predict, train

_COMMANDS: list[Any] = [init, run, submit, status, cancel, solve, converge, train, predict, optimize, report, export]

app = App(
    name="osseo",
    help="Finite-element campaigns and validated surrogates for implant biomechanics. For research only.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position)
app.command(drive, show=False)


def main(arguments: list[str] | None = None) -> int:
    """Exit codes: 0 done, 1 a case or a stage failed, 2 bad input, 130 interrupted."""
    signal.signal(signal.SIGTERM, _interrupt_once)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    LOGGER.addFilter(first_time := _FirstTime())
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except (OsseoError, CycloptsError) as error:
        print(f"osseo: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | CycloptsError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"osseo: {error.strerror or error}{f': {error.filename}' if error.filename else ''}", file=sys.stderr)
        return (
            2
            if isinstance(
                error, PermissionError | FileNotFoundError | NotADirectoryError | IsADirectoryError | FileExistsError
            )
            else 1
        )
    except KeyboardInterrupt:
        print("osseo: interrupted. What was finished is stored; the same command resumes.", file=sys.stderr)
        return 130
    finally:
        LOGGER.removeFilter(first_time)


class _FirstTime(logging.Filter):
    """A command may read a file twice, but says once what it skipped."""

    def __init__(self) -> None:
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return new


def _interrupt_once(*_: object) -> None:
    """SLURM and the job script may both send SIGTERM, and the second must not cut the clean-up short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt
