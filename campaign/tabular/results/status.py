"""Columns that say how each run ended, such as `status`, `converged` or `exit_code`.

A column's name decides how its cells are judged: 0 is a success under `exit_code`, a failure under `converged`, and
unclear under `status`. A column that may be about the implant, and not about the run, never costs a run: at most it
makes the reader ask.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from osseo import names
from osseo.campaign.tabular.cells import FAILURE, NO_VALUE, NOT_RUN, is_numeric, matches
from osseo.campaign.tabular.table import UserTable

# Patterns for cells

_SUCCESS = (
    r"(?i:(?:(?:run|job|analysis|solution) )?(?:done|ok(?:ay)?|good|success(?:ful)?|succeeded|completed?|converged"
    r"|finished|solved|valid)(?: successfully| normally)?[.!]?|up to date|normal(?: termination)?|no errors?|[✓✔])"
)
"""Words for a run that succeeded: `done`, `Job completed successfully.`, `no error`"""
_RUN_FAILED = (
    r"(?is:(?:(?:run|job|solver) )?fail(?:ed|ure)?|error|.*(?:diverged|crashed|aborted|killed|timed out|unconverged"
    r"|(?:no|not|non|n't|failed to)[ _-]?converge).*)"
)
"""What a remark says of a run that failed: `job failed`, `did not converge`. `screw failed` is about the implant."""
_MEASUREMENT = r"[-+]?\d*[.,]\d*[1-9].*|[-+]?[\d.,]+[eE]-\d*[1-9]\d*|\d+[-/:]\d+.*"
"""A fraction, a date or a time, which shows that `error` or `finished` holds no status: `0.02`, `1e-5`, `2024-03-01`"""
_ZERO = r"0(?:[.,]0*)?"
"""A cell such as `0` or `0.0`"""
_WARNING = r"(?is:warn.*)"
"""A cell such as `Warning: distorted element`"""

# Patterns for the names of columns, in lower case and with single spaces between their words

_RUN_WORD = (
    r"(?:(?:is|has|was|did|run|job|trial|case|task|solver?|solution|sim|simulation|analysis|calculation|convergence"
    r"|completion|termination|final|update|fe[am]?|abaqus|ansys|comsol|febio|slurm) ?)"
)
"""A word with which a name may start and still be about the run, and not about the implant or the patient: `job`"""
_EXIT_CODE_NAME = r"(?:.+ )?(?:(?:exit|return|ret|error|err) ?(?:code|status)|exit|rc|ierr|errno)"
"""A name such as `exit code` or `solver rc`"""
_STATUS_NAME = rf"{_RUN_WORD}*(?:status|state)(?: code| flag)?|exit ?flag|{_RUN_WORD}+(?:result|outcome)"
"""A name such as `status`, `job state` or `run outcome`"""
_ERROR_NAME = (
    rf"(?:{_RUN_WORD}*(?:fail(?:ed|ure)?|err(?:ors?)?|exception|invalid|timeout|timed out)"
    r"|(?:.+ )?(?:diverged|crashed|aborted|(?:un|non ?|not )converged))(?: runs?| flag| message| msg)?"
)
"""A name such as `failed`, `error message` or `not converged`"""
_SUCCESS_NAME = (
    rf"(?:{_RUN_WORD}*(?:success(?:ful)?|succeeded|ok|completed?|finished|solved|done|valid|convergence)"
    r"|(?:.+ )?converged)(?: flag| y n| yes no)?"
)
"""A name such as `is converged` or `success flag`"""
_REMARK_NAME = r"(?:.+ )?(?:status|state|result|outcome|flag|note|remark|comment|message|warning|info)s?"
"""A name such as `notes` or `implant status`"""

_CAMEL_CASE_JOINT_OR_BRACKETS = r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]"
"""The place before the `S`, and the brackets, in `runStatus (final)`"""
_PUNCTUATION = r"[\W_]+"
"""What stands between and after the words of `is_converged?`"""

_SAMPLE_CELLS = 50
"""The number of first cells that show what kind of values a column holds"""


class Verdict(IntEnum):
    """What one cell says of its run. It is an integer, so that NumPy can compare a whole column of verdicts."""

    DONE = auto()
    FAILED = auto()
    WAITING = auto()
    BLANK = auto()
    UNCLEAR = auto()


Judge = Callable[[str], Verdict]


@dataclass(frozen=True, eq=False)
class StatusColumn:
    """What one column says of each run."""

    table: UserTable
    name: str
    verdicts: np.ndarray
    """One `Verdict` for each run, which is never `BLANK`"""

    @property
    def unfinished(self) -> np.ndarray:
        """A mask of the runs that failed or are yet to end."""
        return self.waiting | (self.verdicts == Verdict.FAILED)

    @property
    def waiting(self) -> np.ndarray:
        """A mask of the runs that are yet to end."""
        return np.asarray(self.verdicts == Verdict.WAITING)

    def require_clear(self, runs: np.ndarray) -> None:
        """Raise if a cell of the `runs`, a mask, may or may not mark a failure, unless they all have the same text."""
        unclear = runs & (self.verdicts == Verdict.UNCLEAR)
        if unclear.any() and len(set(self.table.text_or_blank(self.name)[runs])) > 1:
            problem = (
                "is no known status of a run, and may or may not mark a failure: write 'done' or 'failed' for each "
                "run in a column named 'status', in place of this one, or remove it if it is not about the runs"
            )
            self.table.refuse(self.name, unclear, problem)


def read_status_columns(table: UserTable, column_names: Sequence[str]) -> list[StatusColumn]:
    """Return what the named columns say of the runs, for those of them that may be about how the runs ended."""
    columns = []
    for name in column_names:
        verdicts = _read_verdicts(table, name)
        if verdicts is not None:
            columns.append(StatusColumn(table, name, verdicts))
    return columns


def _read_verdicts(table: UserTable, name: str) -> np.ndarray | None:
    """Return a column's verdict on each run, or None if it is not about how the runs ended."""
    words = _name_in_words(name)
    judge = next((judge for pattern, judge in _JUDGES.items() if matches(pattern, words)), None)
    if judge in (None, _judge_remark) and table.names.count(name) > 1:
        return None  # Only a true status column needs a name of its own.
    sample = [str(cell) for cell in table.cells[table.name(name)].head(_SAMPLE_CELLS)]
    if judge is None:
        if not any(matches(f"{_SUCCESS}|{_RUN_FAILED}", cell) for cell in sample):
            return None
        judge = _judge_remark

    holds_measurements = table.units.get(name) or sum(matches(_MEASUREMENT, cell) for cell in sample) > len(sample) / 4
    if judge is _judge_remark or holds_measurements:
        # This is `_judge_remark` for the whole column at once, as nearly all of its cells may differ.
        return np.where(table.match_mask(name, _RUN_FAILED), Verdict.UNCLEAR, Verdict.DONE)
    codes, texts = table.factorize(name)
    if words == "state" and set(map(_judge_success, texts)) <= {Verdict.UNCLEAR, Verdict.BLANK}:
        return None  # This is another kind of state, such as that of healing.
    verdicts = np.array([judge(text) for text in texts])[codes]
    return _settle_blanks(verdicts)


def _name_in_words(name: str) -> str:
    """Return a name such as `runStatus (final)` as `run status`."""
    spaced = re.sub(_CAMEL_CASE_JOINT_OR_BRACKETS, " ", name)
    return re.sub(_PUNCTUATION, " ", names.loosely(spaced)).strip()


def _settle_blanks(verdicts: np.ndarray) -> np.ndarray:
    """Return the verdicts with each blank replaced by what the rest of the column suggests.

    A blank is a success where only failures are marked, and a run yet to end where more runs are marked as done.
    """
    is_blank = verdicts == Verdict.BLANK
    done_count = np.count_nonzero(verdicts == Verdict.DONE)
    if done_count == 0:
        meaning = Verdict.DONE
    elif done_count > is_blank.sum():
        meaning = Verdict.WAITING
    else:
        meaning = Verdict.UNCLEAR
    return np.where(is_blank, meaning, verdicts)


def _judge_word(cell: str) -> Verdict:
    """Judge a cell by its words alone, which mean the same under any name."""
    if matches(_SUCCESS, cell):
        return Verdict.DONE
    if matches(FAILURE, cell):
        return Verdict.FAILED
    if matches(NOT_RUN, cell):
        return Verdict.WAITING
    if matches(NO_VALUE, cell):
        return Verdict.BLANK
    return Verdict.UNCLEAR


def _judge_success(cell: str) -> Verdict:
    """Judge a cell of a column such as `converged`."""
    succeeded = names.truth(cell)
    if succeeded is None:
        return _judge_word(cell)
    return Verdict.DONE if succeeded else Verdict.FAILED


def _judge_status(cell: str) -> Verdict:
    """Judge a cell of a column such as `status`, where 0 is a success to some programs and a failure to others."""
    return Verdict.UNCLEAR if is_numeric(cell) else _judge_success(cell)


def _judge_exit_code(cell: str) -> Verdict:
    """Judge a cell of a column such as `exit_code`, where every number but 0 is a failure."""
    if not is_numeric(cell):
        return _judge_word(cell)
    return Verdict.DONE if matches(_ZERO, cell) else Verdict.FAILED


def _judge_error(cell: str) -> Verdict:
    """Judge a cell of a column such as `failed` or `error`, where any mark or message stands for a failure."""
    failed = names.truth(cell)
    if failed is False or matches(f"{_ZERO}|{_SUCCESS}|{NO_VALUE}", cell):
        return Verdict.DONE
    if matches(NOT_RUN, cell):
        return Verdict.WAITING
    if failed is None and (is_numeric(cell) or matches(_WARNING, cell)):
        return Verdict.UNCLEAR
    return Verdict.FAILED


def _judge_failure(cell: str) -> Verdict:
    """Judge a cell of a column named `failure`, which may be that of the run or of the implant."""
    return Verdict.UNCLEAR if names.truth(cell) else _judge_remark(cell)


def _judge_remark(cell: str) -> Verdict:
    """Judge a cell of free text, which can raise a doubt about its run but never settle it."""
    return Verdict.UNCLEAR if matches(_RUN_FAILED, cell) else Verdict.DONE


_JUDGES: dict[str, Judge] = {
    _EXIT_CODE_NAME: _judge_exit_code,
    _STATUS_NAME: _judge_status,
    "failure": _judge_failure,
    _ERROR_NAME: _judge_error,
    _SUCCESS_NAME: _judge_success,
    _REMARK_NAME: _judge_remark,
}
"""How the cells of a column are judged, by its name. The first pattern that matches counts."""
