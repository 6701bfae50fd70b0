"""Reading what a user's program wrote: its outputs, and the signs that it failed."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, field_validator

from osseo.errors import OsseoError
from osseo.solver.user.arguments import as_numbers

LOG, RESULTS = "log.txt", "outputs.json"

USUAL_FAILURES = [
    r"\*\s?ERROR\b",  # CalculiX, Abaqus and Ansys
    r"exited with errors?",  # Abaqus
    r"E R R O R +T E R M|E r r o r +t e r m",  # FEBio and LS-DYNA
    r"FATAL (ERROR|MESSAGE)",  # Nastran and OpenFOAM
    r"(?i)^\W*(error|fatal) *: *(?!nan|inf)[a-z]",
    r"^Traceback \(most recent call last\)",
    r"Segmentation fault|: (command )?not found$",  # from a script that carries on
]
_NO_NUMBER = re.compile(r"(?i)[+-]?\b(nan|inf(inity)?)\b|\*{4,}")


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is no regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class Reading(BaseModel):
    """Where an output is found: the group of the pattern's last match."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    pattern: Pattern
    file: str = LOG
    unit: str = ""

    @field_validator("pattern")
    @classmethod
    def _one_group(cls, pattern: str) -> str:
        if re.compile(pattern).groups != 1:
            raise ValueError("needs exactly one group in brackets, around the number")
        return pattern

    @field_validator("file")
    @classmethod
    def _in_the_case_folder(cls, file: str) -> str:
        if PurePath(file).is_absolute() or ".." in PurePath(file).parts:
            raise ValueError("must be inside the case's own folder, since other cases could write it elsewhere")
        return file


def read_outputs(
    folder: Path, readings: Mapping[str, Reading], failure: Sequence[str], success: str | None, program: str
) -> dict[str, float]:
    """Return the outputs of a program that has ended in that folder, unless its log shows that it failed."""

    @lru_cache
    def text(name: str) -> str:
        if not (folder / name).is_file():
            raise OsseoError(f"{program} wrote no {name}")
        return (folder / name).read_text(encoding="utf-8-sig", errors="replace")

    log = text(LOG)
    for pattern in failure:
        if found := re.search(pattern, log, re.MULTILINE):
            line = log[log.rfind("\n", 0, found.end() - 1) + 1 :].partition("\n")[0].strip()
            raise OsseoError(f"{program} printed a sign of failure: {line:.200}")
    if success and not re.search(success, log, re.MULTILINE):
        raise OsseoError(f"{program} did not print its sign of success, {success}")
    if not readings:
        return as_numbers(json.loads(text(RESULTS), object_pairs_hook=_without_repeats))
    return {name: _last_number(name, reading, text(reading.file)) for name, reading in readings.items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise OsseoError(f"{RESULTS} has a name twice")
    return dict(pairs)


def _last_number(name: str, reading: Reading, text: str) -> float:
    matches = list(re.finditer(reading.pattern, text, re.MULTILINE))
    if not matches or matches[-1][1] is None:
        raise OsseoError(f"the pattern of {name} matches nothing in {reading.file}")
    start, end = matches[-1].span(1)
    rest = text[matches[-1].end() :]
    for number in ("1.0E+00", "1.0", "1"):
        if _NO_NUMBER.search(rest) and re.search(reading.pattern, _NO_NUMBER.sub(number, rest), re.MULTILINE):
            raise OsseoError(f"the last value of {name} in {reading.file} is not a finite number")
    word, before, after = text[start:end].strip(), text[max(0, start - 3) : start], text[end : end + 5]
    # Fixed-width fields can run together, but then a number starts with its sign.
    cut_before = word[:1] not in ("+", "-") and re.search(r"(\d|\d\.|\d[eEdD][+-]?)\Z", before) and text[start] != " "
    lost_sign = before.endswith(("-", "−")) and not re.search(r"[-−]\??\(", reading.pattern) and "--" not in before
    cut_after: object = re.match(r"\d|\.\d|\.?[eEdD][+-]?\d", after) and text[end - 1] != " "
    if matches[-1].end() == end:  # the pattern does not expect what follows
        comma = "." not in word and re.match(r",\d", after)
        bare_exponent = "." in word and re.match(r"[+-]\d{3}(?![\d.])", after)
        cut_after = cut_after or comma or bare_exponent
    if cut_before or lost_sign or cut_after:
        raise OsseoError(f"the pattern of {name} takes only a part of a number in {reading.file}: use (\\S+) for it")
    # Fortran writes D for E, and drops the letter from an exponent of three digits.
    number = re.sub(r"(?<=[\d.])(?:[dD]|(?=[+-]\d{3}$))", "e", word.replace("−", "-"))
    try:
        return float(number)
    except ValueError:
        raise OsseoError(f"the pattern of {name} finds {word!r:.60} in {reading.file}, which is no number") from None
