"""Reading what a user's program wrote: its outputs, and the signs that it failed."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path, PurePath
from typing import Annotated

from pydantic import AfterValidator, field_validator

from osseo.errors import OsseoError
from osseo.solver.user.arguments import as_numbers
from osseo.strict import StrictModel

LOG = "log.txt"
"""The file in a case's folder that gets all that the program prints."""
OUTPUTS_JSON = "outputs.json"
"""The file to which the program writes its outputs, if the campaign file gives no patterns for them."""

USUAL_FAILURES = [
    r"\*\s?ERROR\b",  # CalculiX, Abaqus and Ansys
    r"exited with errors?",  # Abaqus
    r"E R R O R +T E R M|E r r o r +t e r m",  # FEBio and LS-DYNA
    r"FATAL (ERROR|MESSAGE)",  # Nastran and OpenFOAM
    r"(?i)^\W*(error|fatal) *: *(?!nan|inf)[a-z]",  # a message, and not a residual such as "error: 0.003"
    r"^Traceback \(most recent call last\)",
    r"Segmentation fault|: (command )?not found$",  # from a script that carries on
]
"""The default signs of failure, since many solvers exit with 0 after an error. They go into a model's version."""

_NOT_FINITE = re.compile(r"(?i)[+-]?\b(nan|inf(inity)?)\b|\*{4,}")
"""Fortran prints stars for a number that is too large for its field."""
_SAMPLE_NUMBERS = ("1.0E+00", "1.0", "1")
"""A pattern for numbers is likely to match one of these."""
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|(?=[+-]\d{3}$))")
"""Matches where an `e` belongs. Fortran writes D for it, and drops the letter from an exponent of three digits."""


def _check_compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is no regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_check_compiles)]


class Reading(StrictModel):
    """Where an output is found: in the one group of the pattern's last match in a file.

    Its `repr` goes into the model's version, so its name and its fields must stay as they are.
    """

    pattern: Pattern
    file: str = LOG
    unit: str = ""

    @field_validator("pattern")
    @classmethod
    def _check_single_group(cls, pattern: str) -> str:
        if re.compile(pattern).groups != 1:
            raise ValueError("needs exactly one group in brackets, around the number")
        return pattern

    @field_validator("file")
    @classmethod
    def _check_inside_case_folder(cls, file: str) -> str:
        if PurePath(file).is_absolute() or ".." in PurePath(file).parts:
            raise ValueError("must be inside the case's own folder, since other cases could write it elsewhere")
        return file


def read_outputs(
    folder: Path, readings: Mapping[str, Reading], failure: Sequence[str], success: str | None, program: str
) -> dict[str, float]:
    """Return the outputs of a program that has ended in this folder.

    Raise if its log matches one of the `failure` patterns, or does not match `success`. Without `readings`, the outputs
    are taken from the JSON file. `program` is the program's name, for messages.
    """

    @cache
    def text_of(file: str) -> str:
        if not (folder / file).is_file():
            raise OsseoError(f"{program} wrote no {file}")
        return (folder / file).read_text(encoding="utf-8-sig", errors="replace")

    _check_log(text_of(LOG), failure, success, program)
    if not readings:
        return as_numbers(json.loads(text_of(OUTPUTS_JSON), object_pairs_hook=_dict_without_repeats))
    return {name: _read_number(name, reading, text_of(reading.file)) for name, reading in readings.items()}


def last_line_of_log(folder: Path) -> str:
    """Return the last line that the program printed, which often says why it failed."""
    ending = (folder / LOG).read_bytes()[-2000:].decode(errors="replace")
    return ending.strip().split("\n")[-1]


def _check_log(log: str, failure: Sequence[str], success: str | None, program: str) -> None:
    for pattern in failure:
        if match := re.search(pattern, log, re.MULTILINE):
            line_start = log.rfind("\n", 0, match.end() - 1) + 1
            line, _, _ = log[line_start:].partition("\n")
            raise OsseoError(f"{program} printed a sign of failure: {line.strip():.200}")
    if success and not re.search(success, log, re.MULTILINE):
        raise OsseoError(f"{program} did not print its sign of success, {success}")


def _dict_without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    content = dict(pairs)
    if len(content) < len(pairs):
        raise OsseoError(f"{OUTPUTS_JSON} has a name twice")
    return content


def _read_number(name: str, reading: Reading, text: str) -> float:
    """Return the value of the output `name` in a text. Raise if there is any sign that it would be the wrong number."""
    matches = list(re.finditer(reading.pattern, text, re.MULTILINE))
    if not matches or matches[-1].group(1) is None:
        raise OsseoError(f"the pattern of {name} matches nothing in {reading.file}")
    match = matches[-1]
    if _misses_non_finite_value(reading.pattern, text[match.end() :]):
        raise OsseoError(f"the last value of {name} in {reading.file} is not a finite number")
    if _misses_start(match) or _misses_sign(match) or _misses_end(match):
        raise OsseoError(f"the pattern of {name} takes only a part of a number in {reading.file}: use (\\S+) for it")
    word = match.group(1).strip()
    try:
        return float(_FORTRAN_EXPONENT.sub("e", word.replace("−", "-")))
    except ValueError:
        raise OsseoError(f"the pattern of {name} finds {word!r:.60} in {reading.file}, which is no number") from None


def _misses_non_finite_value(pattern: str, later_text: str) -> bool:
    """Return whether the pattern would match again later, if a NaN or the like there were an ordinary number.

    Its last match is then from an earlier iteration of a solve that went on to diverge.
    """
    if not _NOT_FINITE.search(later_text):
        return False
    return any(re.search(pattern, _NOT_FINITE.sub(number, later_text), re.MULTILINE) for number in _SAMPLE_NUMBERS)


def _text_before_group(match: re.Match[str]) -> str:
    return match.string[max(0, match.start(1) - 3) : match.start(1)]


def _misses_start(match: re.Match[str]) -> bool:
    """Return whether the group begins in the middle of a number, as 2.5 does in 12.5."""
    captured = match.group(1)
    # Fields of fixed width can run together, but then the second starts with its sign or with a space.
    if captured.strip().startswith(("+", "-")) or match.string.startswith(" ", match.start(1)):
        return False
    return bool(re.search(r"(\d|\d\.|\d[eEdD][+-]?)\Z", _text_before_group(match)))


def _misses_sign(match: re.Match[str]) -> bool:
    """Return whether a minus precedes the group, unless the pattern means to leave it out, or it is part of a rule."""
    before = _text_before_group(match)
    pattern_skips_minus = re.search(r"[-−]\??\(", match.re.pattern)
    return before.endswith(("-", "−")) and not pattern_skips_minus and "--" not in before


def _misses_end(match: re.Match[str]) -> bool:
    """Return whether the number goes on after the group, as 1.5 does in 1.5e-3."""
    end = match.end(1)
    after = match.string[end : end + 5]
    if re.match(r"\d|\.\d|\.?[eEdD][+-]?\d", after) and match.string[end - 1] != " ":
        return True
    if match.end() != end:
        return False  # the pattern itself expects what follows
    if "." in match.group(1):
        return bool(re.match(r"[+-]\d{3}(?![\d.])", after))  # Fortran's exponent without a letter
    return bool(re.match(r",\d", after))  # a decimal comma
