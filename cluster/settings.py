"""The `[cluster]` table of a campaign file."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from . import directives

KEYS = ".keys"
"""The private folder, inside the campaign folder, that tells workers where the driver is and holds their TLS keys"""
CASE_BYTES = 3 * 2**29
"""What a case is taken to need unless the user says: a default case's mesh check fits in it."""

_MEMORY_UNITS = {"m": 2**20, "g": 2**30, "t": 2**40}


def seconds(duration: str) -> float:
    """From `2:30:00`, `1-12:00:00`, `90s`, `30min` or `2h`."""
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", duration):
        total = sum(float(part or 0) * unit for part, unit in zip(clock.groups(), (86400, 3600, 60, 1), strict=True))
    elif amount := re.fullmatch(r"(\d+\.?\d*) *(s|min|h|d)", duration.lower()):
        total = float(amount[1]) * {"s": 1, "min": 60, "h": 3600, "d": 86400}[amount[2]]
    else:
        total = 0
    if total <= 0:
        raise ValueError('should be a time such as "2:30:00" (hours, minutes, seconds), "1-12:00:00" or "30min"')
    return total


def size_in_bytes(memory: str) -> int:
    """From `16GB`, `16G` or `500 MiB`. As in SLURM, all mean powers of 1024."""
    amount = re.fullmatch(r"(\d+\.?\d*) *([mgt])(?:i?b)?", memory.lower())
    if not amount or float(amount[1]) <= 0:
        raise ValueError('should be an amount with its unit, such as "16GB"')
    return int(float(amount[1]) * _MEMORY_UNITS[amount[2]])


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:+@/-]+", text):
        raise ValueError("may hold only letters, digits and . , : + @ / _ -")
    return text


def _directive(text: str) -> str:
    if not re.fullmatch(r"-[^\n\r]+", text):
        raise ValueError('should be one line of sbatch options, such as "--qos=short"')
    if ours := directives.split([text], directives.OURS)[0]:
        raise ValueError(f"cannot set --{next(iter(ours))}, by which Osseo follows its jobs: remove it")
    for option, value in directives.split([text], directives.SETTINGS)[0].items():
        if not re.fullmatch(directives.SETTINGS[option], value):
            raise ValueError(f"should have a value for --{option} that sbatch can read")
    return text


Duration = Annotated[str, BeforeValidator(str), AfterValidator(lambda text: seconds(text) and text)]
Memory = Annotated[str, BeforeValidator(str), AfterValidator(lambda text: size_in_bytes(text) and text)]
Word = Annotated[str, AfterValidator(_word)]


class ClusterSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["local", "slurm"] = "local"
    scheduler: str | None = None
    workers: int | None = Field(None, ge=1, le=1024)
    case_timeout: Duration = "1:00:00"
    case_memory: Memory | None = None
    connect_timeout: Duration = "5min"
    dashboard: int | None = Field(None, ge=1024, le=65535)

    queue: Word | None = None
    account: Word | None = None
    jobs: int = Field(4, ge=1, le=5000)
    cores: int = Field(4, ge=1, le=1024)
    memory: Memory | None = None
    walltime: Duration = "1:00:00"
    idle_timeout: Duration = "1min"
    interface: Word | None = None
    scheduler_interface: Word | None = None
    setup: list[str] = []
    directives: list[Annotated[str, AfterValidator(_directive)]] = []
    driver_queue: Word | None = None
    driver_walltime: Duration | None = None
    driver_memory: Memory = "4GB"
    single_allocation: bool = False
