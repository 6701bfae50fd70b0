"""The `[cluster]` table of a campaign file, and the notation of its times and amounts of memory."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from osseo.strict import StrictModel

from .directives import RESERVED_OPTIONS, SETTING_OPTIONS, WORD_PATTERN, extract_options

MEGABYTE = 2**20
"""In bytes. As in SLURM, all units of memory are powers of 1024."""
DEFAULT_CASE_BYTES = 1536 * MEGABYTE
"""The memory that a case is taken to need unless the user says. The mesh check of a default case fits in it."""

_BYTES_IN = {"m": MEGABYTE, "g": 1024 * MEGABYTE, "t": 1024**2 * MEGABYTE}
_SECONDS_IN = {"s": 1, "min": 60, "h": 3600, "d": 86400}


def duration_in_seconds(duration: str) -> float:
    """Return the seconds in a time such as `2:30:00`, `1-12:00:00`, `90s`, `30min` or `2h`, or raise `ValueError`."""
    total = 0.0
    if clock := re.fullmatch(r"(?:(?P<d>\d+)-)?(?P<h>\d+):(?P<min>\d\d):(?P<s>\d\d)", duration):
        total = sum(float(count) * _SECONDS_IN[unit] for unit, count in clock.groupdict("0").items())
    elif amount := re.fullmatch(r"(?P<count>\d+\.?\d*) *(?P<unit>s|min|h|d)", duration.lower()):
        total = float(amount["count"]) * _SECONDS_IN[amount["unit"]]
    if total <= 0:
        raise ValueError('should be a time such as "2:30:00" (hours, minutes, seconds), "1-12:00:00" or "30min"')
    return total


def memory_in_bytes(memory: str) -> int:
    """Return the bytes in an amount such as `16GB`, `16G` or `500 MiB`, or raise `ValueError`."""
    amount = re.fullmatch(r"(?P<count>\d+\.?\d*) *(?P<unit>[mgt])(?:i?b)?", memory.lower())
    if not amount or float(amount["count"]) <= 0:
        raise ValueError('should be an amount with its unit, such as "16GB"')
    return int(float(amount["count"]) * _BYTES_IN[amount["unit"]])


def _check_duration(text: str) -> str:
    duration_in_seconds(text)
    return text


def _check_memory(text: str) -> str:
    memory_in_bytes(text)
    return text


def _check_word(text: str) -> str:
    """Refuse characters that would mean something in a job script."""
    if not re.fullmatch(WORD_PATTERN, text):
        raise ValueError("may hold only letters, digits and . , : + @ / _ -")
    return text


def _check_directive(text: str) -> str:
    """Refuse what is not one line of `sbatch` options, sets an option that Osseo needs, or has an unreadable value."""
    if not re.fullmatch(r"-[^\n\r]+", text):
        raise ValueError('should be one line of sbatch options, such as "--qos=short"')
    reserved = list(extract_options([text], RESERVED_OPTIONS).values)
    if reserved:
        raise ValueError(f"cannot set --{reserved[0]}, by which Osseo follows its jobs: remove it")
    for option, value in extract_options([text], SETTING_OPTIONS).values.items():
        if not re.fullmatch(SETTING_OPTIONS[option], value):
            raise ValueError(f"should have a value for --{option} that sbatch can read")
    return text


# A bare number is turned into text first, so that it gets the message that shows the units.
Duration = Annotated[str, BeforeValidator(str), AfterValidator(_check_duration)]
Memory = Annotated[str, BeforeValidator(str), AfterValidator(_check_memory)]
Word = Annotated[str, AfterValidator(_check_word)]
Directive = Annotated[str, AfterValidator(_check_directive)]


class ClusterSettings(StrictModel):
    """Where the cases run, and what they may use.

    It matters whether a key was given (`model_fields_set`). A size or time that was left out is fitted to the SLURM
    site, while one that was given is used as it is or refused.
    """

    kind: Literal["local", "slurm"] = "local"
    scheduler: str | None = None
    """The address or the scheduler file of a running Dask scheduler, whose workers are then used."""
    workers: int | None = Field(None, ge=1, le=1024)
    """The number of local workers. By default, as many as the cores and the memory allow."""
    case_timeout: Duration = "1:00:00"
    case_memory: Memory | None = None
    """By default, a case may use its share of the machine or of the job."""
    connect_timeout: Duration = "5min"
    """How long a running worker may go without a driver."""
    dashboard: int | None = Field(None, ge=1024, le=65535)
    """A port on the driver's loopback interface for Dask's dashboard."""

    # The keys from here on are for SLURM.
    queue: Word | None = None
    account: Word | None = None
    jobs: int = Field(4, ge=1, le=5000)
    """The number of worker jobs at a time. `cores`, `memory` and `walltime` are those of one such job."""
    cores: int = Field(4, ge=1, le=1024)
    memory: Memory | None = None
    walltime: Duration = "1:00:00"
    idle_timeout: Duration = "1min"
    """After this long, jobs with nothing to do are released."""
    interface: Word | None = None
    """The network interface of the workers, and of the driver unless `scheduler_interface` is given."""
    scheduler_interface: Word | None = None
    setup: list[str] = Field(default_factory=list)
    """Lines of shell code for the top of every job script."""
    directives: list[Directive] = Field(default_factory=list)
    """Further options for `sbatch`."""
    driver_queue: Word | None = None
    driver_walltime: Duration | None = None
    driver_memory: Memory = "4GB"
    single_allocation: bool = False
    """Whether one job of `jobs` nodes holds both the driver and the workers."""

    @property
    def case_seconds(self) -> float:
        """`case_timeout` in seconds."""
        return duration_in_seconds(self.case_timeout)

    @property
    def case_bytes(self) -> int | None:
        """`case_memory` in bytes, if it is given."""
        return memory_in_bytes(self.case_memory) if self.case_memory else None

    @property
    def connect_seconds(self) -> float:
        """`connect_timeout` in seconds."""
        return duration_in_seconds(self.connect_timeout)
