"""Columns that say how each run ended, known by their names and read cell by cell."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from osseo import names
from osseo.campaign.tabular.cells import FAILURE, NO_VALUE, NOT_RUN, fits, is_numeric
from osseo.campaign.tabular.table import UserTable

_SUCCESS = (
    r"(?i:(?:(?:run|job|analysis|solution) )?(?:done|ok(?:ay)?|good|success(?:ful)?|succeeded|completed?|converged"
    r"|finished|solved|valid)(?: successfully| normally)?[.!]?|up to date|normal(?: termination)?|no errors?|[✓✔])"
)
_STOPPED = (
    r"(?is:(?:(?:run|job|solver) )?fail(?:ed|ure)?|error|.*(?:diverged|crashed|aborted|killed|timed out|unconverged"
    r"|(?:no|not|non|n't|failed to)[ _-]?converge).*)"
)
"""What a remark says of a run that failed. Other failures, as in `screw failed`, are those of the implant."""
_MEASURE = r"[-+]?\d*[.,]\d*[1-9].*|[-+]?[\d.,]+[eE]-\d*[1-9]\d*|\d+[-/:]\d+.*"
"""A fraction, a date or a time, which shows that a column such as `error` or `finished` holds no status"""
_ZERO = r"0(?:[.,]0*)?"
_SAMPLE = 50
"""The number of first cells that show what kind of values a column holds"""


class Verdict(IntEnum):
    DONE = auto()
    FAILED = auto()
    WAITING = auto()
    BLANK = auto()
    UNCLEAR = auto()


@dataclass(frozen=True, eq=False)
class Status:
    """What one column says of each run."""

    table: UserTable
    name: str
    verdicts: np.ndarray

    @property
    def unfinished(self) -> np.ndarray:
        return self.waiting | (self.verdicts == Verdict.FAILED)

    @property
    def waiting(self) -> np.ndarray:
        return np.asarray(self.verdicts == Verdict.WAITING)

    def require_clear(self, runs: np.ndarray) -> None:
        """Refuse a cell that may or may not mark a failure, unless all the `runs`, a mask, have the same."""
        unclear = runs & (self.verdicts == Verdict.UNCLEAR)
        if unclear.any() and len(set(self.table.text_or_blank(self.name)[runs])) > 1:
            problem = (
                "is no known status of a run, and may or may not mark a failure: write 'done' or 'failed' for each "
                "run in a column named 'status', in place of this one, or remove it if it is not about the runs"
            )
            self.table.refuse(self.name, unclear, problem)


def read_status(table: UserTable, name: str) -> Status | None:
    """Return what a column says of the runs, or None if it is not about how they ended."""
    words = _plain_words(name)
    judge = next((judge for pattern, judge in _COLUMNS.items() if fits(pattern, words)), None)
    if judge in (None, _by_remark) and table.names.count(name) > 1:
        return None
    first_cells = [str(cell) for cell in table.cells[table.name(name)].head(_SAMPLE)]
    if judge is None:
        if not any(fits(f"{_SUCCESS}|{_STOPPED}", cell) for cell in first_cells):
            return None
        judge = _by_remark
    measured = table.units.get(name) or 4 * sum(fits(_MEASURE, cell) for cell in first_cells) > len(first_cells)
    if judge is _by_remark or measured:
        stopped = table.fitting(name, _STOPPED)
        return Status(table, name, np.where(stopped, Verdict.UNCLEAR, Verdict.DONE))
    positions, cells = table.distinct(name)
    if words == "state" and set(map(_by_success, cells)) <= {Verdict.UNCLEAR, Verdict.BLANK}:
        return None  # such as the state of healing
    return Status(table, name, _settle_blanks(np.array([judge(cell) for cell in cells])[positions]))


def _plain_words(name: str) -> str:
    """Return a name such as `runStatus (final)` as `run status`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]", " ", name)
    return re.sub(r"[\W_]+", " ", names.loosely(spaced)).strip()


def _settle_blanks(verdicts: np.ndarray) -> np.ndarray:
    """A blank is a success where only failures are marked, and no success where most runs are marked as done."""
    blank, done = verdicts == Verdict.BLANK, verdicts == Verdict.DONE
    if not done.any():
        return np.where(blank, Verdict.DONE, verdicts)
    return np.where(blank, Verdict.WAITING if done.sum() > blank.sum() else Verdict.UNCLEAR, verdicts)


def _by_word(cell: str) -> Verdict:
    for pattern, verdict in (
        (_SUCCESS, Verdict.DONE),
        (FAILURE, Verdict.FAILED),
        (NOT_RUN, Verdict.WAITING),
        (NO_VALUE, Verdict.BLANK),
    ):
        if fits(pattern, cell):
            return verdict
    return Verdict.UNCLEAR


def _by_success(cell: str) -> Verdict:
    """Judge a cell of a column such as `converged`."""
    if (succeeded := names.truth(cell)) is None:
        return _by_word(cell)
    return Verdict.DONE if succeeded else Verdict.FAILED


def _by_status(cell: str) -> Verdict:
    """Judge a cell of a column such as `status`, where 0 is a success to some programs and a failure to others."""
    return Verdict.UNCLEAR if is_numeric(cell) else _by_success(cell)


def _by_exit_code(cell: str) -> Verdict:
    if not is_numeric(cell):
        return _by_word(cell)
    return Verdict.DONE if fits(_ZERO, cell) else Verdict.FAILED


def _by_error(cell: str) -> Verdict:
    """Judge a cell of a column such as `failed` or `error`, where any mark or message stands for a failure."""
    if names.truth(cell) is False or fits(f"{_ZERO}|{_SUCCESS}|{NO_VALUE}", cell):
        return Verdict.DONE
    if fits(NOT_RUN, cell):
        return Verdict.WAITING
    if names.truth(cell) is None and (is_numeric(cell) or fits(r"(?is:warn.*)", cell)):
        return Verdict.UNCLEAR
    return Verdict.FAILED


def _by_failure(cell: str) -> Verdict:
    """Judge a cell of a column named `failure`, which may be that of the run or of the implant."""
    return Verdict.UNCLEAR if names.truth(cell) else _by_remark(cell)


def _by_remark(cell: str) -> Verdict:
    return Verdict.UNCLEAR if fits(_STOPPED, cell) else Verdict.DONE


_RUN = (
    r"(?:(?:is|has|was|did|run|job|trial|case|task|solver?|solution|sim|simulation|analysis|calculation|convergence"
    r"|completion|termination|final|update|fe[am]?|abaqus|ansys|comsol|febio|slurm) ?)"
)
"""The words with which a name may start and still be about the run, and not about the implant or the patient"""
_COLUMNS: dict[str, Callable[[str], Verdict]] = {
    r"(?:.+ )?(?:(?:exit|return|ret|error|err) ?(?:code|status)|exit|rc|ierr|errno)": _by_exit_code,
    rf"{_RUN}*(?:status|state)(?: code| flag)?|exit ?flag|{_RUN}+(?:result|outcome)": _by_status,
    "failure": _by_failure,
    rf"(?:{_RUN}*(?:fail(?:ed|ure)?|err(?:ors?)?|exception|invalid|timeout|timed out)"
    r"|(?:.+ )?(?:diverged|crashed|aborted|(?:un|non ?|not )converged))(?: runs?| flag| message| msg)?": _by_error,
    rf"(?:{_RUN}*(?:success(?:ful)?|succeeded|ok|completed?|finished|solved|done|valid|convergence)"
    r"|(?:.+ )?converged)(?: flag| y n| yes no)?": _by_success,
    r"(?:.+ )?(?:status|state|result|outcome|flag|note|remark|comment|message|warning|info)s?": _by_remark,
}
"""How the cells are judged, by the column's name in plain words. The first pattern that fits counts."""
