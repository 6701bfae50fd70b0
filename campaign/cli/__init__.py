"""The command line. Each command is in the module of its own name, which has its options, its help and its printing.

A command calls the function of the same name in `osseo`, and returns its exit code or None. The docstring of its
function is its help. Since all these modules are imported at every start, they import heavy code only when they run.

A new command gets a module here, and a place in `COMMANDS`.
"""

import logging
import os
import signal
import sys
from collections.abc import Callable

from cyclopts import App, CycloptsError, Parameter

from osseo.errors import InputError, OsseoError
from osseo.notes import LOGGER
from osseo.version import VERSION

from . import cancel, converge, drive, export, init, optimize, predict, report, run, solve, status, submit, train

COMMANDS: list[Callable[..., int | None]] = [
    init.init,
    run.run,
    submit.submit,
    status.status,
    cancel.cancel,
    solve.solve,
    converge.converge,
    train.train,
    predict.predict,
    optimize.optimize,
    report.report,
    export.export,
]
"""The commands, in the order in which the help lists them."""

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

_BAD_PATH_ERRORS = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError, FileExistsError)

app = App(
    name="osseo",
    help="Finite-element campaigns and validated surrogates for implant biomechanics. For research only.",
    version=VERSION,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, command in enumerate(COMMANDS):
    app.command(command, sort_key=position)
app.command(drive.drive, show=False)


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit code. Every expected error becomes one line on standard error."""
    signal.signal(signal.SIGTERM, _interrupt_once)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    no_repeats = _NoRepeats()
    LOGGER.addFilter(no_repeats)
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except (InputError, CycloptsError) as error:
        return _fail(str(error), EXIT_BAD_INPUT)
    except OsseoError as error:
        return _fail(str(error), EXIT_FAILED)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python flushes standard output at exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_FAILED
    except OSError as error:
        message = error.strerror or str(error)
        if error.filename:
            message += f": {error.filename}"
        return _fail(message, EXIT_BAD_INPUT if isinstance(error, _BAD_PATH_ERRORS) else EXIT_FAILED)
    except KeyboardInterrupt:
        return _fail("interrupted. What was finished is stored; the same command resumes.", EXIT_INTERRUPTED)
    finally:
        LOGGER.removeFilter(no_repeats)


def _fail(message: str, exit_code: int) -> int:
    print(f"osseo: {message}", file=sys.stderr)
    return exit_code


class _NoRepeats(logging.Filter):
    """Lets each message through once. A command may read a file twice, but should say only once what it skipped."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        is_new = message not in self._seen
        self._seen.add(message)
        return is_new


def _interrupt_once(*_: object) -> None:
    """Treat SIGTERM as Ctrl-C. SLURM and the job script may both send it, so a second one is ignored."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt
