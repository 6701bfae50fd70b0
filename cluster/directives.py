"""Reads directives, which are the user's own lines of `sbatch` options, and SLURM's notation for time and memory."""

import argparse
import math
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

WORD_PATTERN = r"[\w.,:+@/-]+"
"""A name that is safe in a job script without quoting."""
_MEMORY_PATTERN = r"(?i)\d+[KMGT]?B?"

RESERVED_OPTIONS = ("job-name", "output", "error", "array", "wait", "wrap", "signal")
"""The options that a user may not set, because Osseo finds and follows its jobs by them."""
SETTING_OPTIONS = {
    "partition": WORD_PATTERN,
    "account": WORD_PATTERN,
    "cpus-per-task": r"[1-9]\d{0,2}",
    "time": r"(?=.*[1-9])(\d+-)?\d+(:\d+){0,2}",
    "mem": _MEMORY_PATTERN,
    "mem-per-cpu": _MEMORY_PATTERN,
}
"""The options that take the place of a key of `[cluster]`, each with the pattern that its value must match."""
WORKER_OPTIONS = (
    *("exclusive", "mincpus", "nodes", "ntasks", "ntasks-per-node", "tmp", "licenses", "mem", "mem-per-cpu"),
    *("gres", "gpus", "gpus-per-node", "gpus-per-task", "cpus-per-gpu", "mem-per-gpu"),
)
"""The options that ask for resources to solve with. A job that only drives does not get them."""

_SHORT_FORMS = {
    "account": "-A",
    "array": "-a",
    "clusters": "-M",
    "cpus-per-task": "-c",
    "error": "-e",
    "gpus": "-G",
    "job-name": "-J",
    "nodes": "-N",
    "ntasks": "-n",
    "output": "-o",
    "partition": "-p",
    "qos": "-q",
    "time": "-t",
    "wait": "-W",
}
_MEGABYTES_IN = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2}


class ExtractedOptions(NamedTuple):
    """The values of some options, by their long names, and the directives without those options."""

    values: dict[str, str]
    other_directives: list[str]


def extract_options(directives: Sequence[str], long_names: Iterable[str]) -> ExtractedOptions:
    """Take the options with these long names out of the directives, in whichever form they are written."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in long_names:
        forms = [f"--{name}"]
        if name in _SHORT_FORMS:
            forms.append(_SHORT_FORMS[name])
        parser.add_argument(*forms, dest=name, nargs="?", const="", default=argparse.SUPPRESS)
    values: dict[str, str] = {}
    other_directives = []
    for directive in directives:
        found, other_words = parser.parse_known_args(shlex.split(directive))
        values |= vars(found)
        if other_words and vars(found):
            other_directives.append(" ".join(_quote(word) for word in other_words))
        elif other_words:
            other_directives.append(directive)
    return ExtractedOptions(values, other_directives)


def _quote(word: str) -> str:
    """Quote a word for a job script. Of `--option=value`, only the value is quoted."""
    option, equals, value = word.partition("=")
    if equals and option.startswith("--"):
        return f"{option}={shlex.quote(value)}"
    return shlex.quote(word)


def parse_minutes(limit: str) -> float:
    """Return the minutes in a time as SLURM writes it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.

    Anything else, such as `UNLIMITED`, means no limit and gives infinity.
    """
    match = re.fullmatch(r"(?:(?P<days>\d+)-)?(?P<clock>\d+(?::\d+){0,2})", limit)
    if not match:
        return math.inf
    counts = [int(count) for count in match["clock"].split(":")]
    begins_with_hours = match["days"] is not None or len(counts) == 3
    units = (60, 1, 1 / 60) if begins_with_hours else (1, 1 / 60)
    return 24 * 60 * int(match["days"] or 0) + sum(count * unit for count, unit in zip(counts, units, strict=False))


def parse_megabytes(amount: str) -> float:
    """Return the megabytes in an amount as SLURM writes it. Zero or anything else means no limit, or infinity."""
    match = re.fullmatch(r"(?P<count>\d+\.?\d*)(?P<unit>[KMGT]?)B?", amount.upper())
    if not match or float(match["count"]) == 0:
        return math.inf
    return float(match["count"]) * _MEGABYTES_IN[match["unit"]]


def format_minutes(minutes: int) -> str:
    """Return a time as SLURM reads it, D-HH:MM:SS."""
    days, minutes = divmod(minutes, 24 * 60)
    hours, minutes = divmod(minutes, 60)
    return f"{days}-{hours:02}:{minutes:02}:00"


def readable_minutes(minutes: int) -> str:
    """Return a time for a message: as `format_minutes` does, but without the days if there are none."""
    return format_minutes(minutes).removeprefix("0-")
