"""The user's own `sbatch` options: those that stand for a setting, and those that only a job of workers needs."""

import argparse
import re
import shlex
from collections.abc import Iterable, Sequence

_SHORT = {
    "account": "A",
    "array": "a",
    "clusters": "M",
    "cpus-per-task": "c",
    "error": "e",
    "gpus": "G",
    "job-name": "J",
    "nodes": "N",
    "ntasks": "n",
    "output": "o",
    "partition": "p",
    "qos": "q",
    "time": "t",
    "wait": "W",
}
OURS = ("job-name", "output", "error", "array", "wait", "wrap", "signal")
"""Osseo finds and follows its jobs by these."""
SETTINGS = {
    "partition": r"[\w.,:+@/-]+",
    "account": r"[\w.,:+@/-]+",
    "cpus-per-task": r"[1-9]\d{0,2}",
    "time": r"(?=.*[1-9])(\d+-)?\d+(:\d+){0,2}",
    "mem": r"(?i)\d+[KMGT]?B?",
    "mem-per-cpu": r"(?i)\d+[KMGT]?B?",
}
"""The options that stand for a key of `[cluster]`, with the form of their values"""
FOR_SOLVING = (
    *("exclusive", "mincpus", "nodes", "ntasks", "ntasks-per-node", "tmp", "licenses", "mem", "mem-per-cpu"),
    *("gres", "gpus", "gpus-per-node", "gpus-per-task", "cpus-per-gpu", "mem-per-gpu"),
)


def split(directives: Sequence[str], names: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Return the values of the options with these long names, and the directives without them."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in names:
        short = [f"-{_SHORT[name]}"] if name in _SHORT else []
        parser.add_argument(f"--{name}", *short, dest=name, nargs="?", const="", default=argparse.SUPPRESS)
    values: dict[str, str] = {}
    others = []
    for directive in directives:
        found, rest = parser.parse_known_args(shlex.split(directive))
        values |= vars(found)
        if rest:
            others.append(" ".join(map(_quoted, rest)) if vars(found) else directive)
    return values, others


def _quoted(word: str) -> str:
    option, equals, value = word.partition("=")
    return f"{option}={shlex.quote(value)}" if equals and option.startswith("--") else shlex.quote(word)


def minutes(limit: str) -> float:
    """Read a time as SLURM writes it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Anything else is no limit."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        return float("inf")
    parts = [int(part) for part in match[2].split(":")]
    units = (60, 1, 1 / 60) if match[1] or len(parts) == 3 else (1, 1 / 60)
    return 1440 * int(match[1] or 0) + sum(part * unit for part, unit in zip(parts, units, strict=False))


def megabytes(amount: str) -> float:
    """Read an amount of memory as SLURM writes it. Zero, or anything else, is no limit."""
    if not (match := re.fullmatch(r"(\d+\.?\d*)([KMGT]?)B?", amount.upper())):
        return float("inf")
    return float(match[1]) * 1024 ** ("KMGT".index(match[2] or "M") - 1) or float("inf")
