"""This module writes and reads a surrogate's two files: a description as JSON, and the arrays that it refers to.

Nothing is pickled, so reading a surrogate runs no code and needs NumPy alone.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from osseo.errors import InputError, describe
from osseo.surrogate.data import Input, Target
from osseo.surrogate.domain.combinations import Tie, Void
from osseo.surrogate.domain.territory import Cloud, Failures, Rarity, Territory
from osseo.surrogate.learners.pipeline import Feature, Pipeline, Transform
from osseo.surrogate.learners.predictors import KINDS, Kernel

from .flags import Rule
from .intervals import Factor, InterpolationWidth, Interval, Spread
from .record import SurrogateRecord

FORMAT = 2
DESCRIPTION = "surrogate.json"
ARRAYS = "models.npz"

Saved = dict[str, Any]
"""One object of the JSON description, which holds the fields of one dataclass."""


def save(surrogate: SurrogateRecord, folder: Path) -> None:
    """Write the two files. In the description, each array stands as `{"array": its name in the other file}`."""
    arrays: dict[str, np.ndarray] = {}

    def to_json(part: object) -> Saved:
        if not isinstance(part, np.ndarray):
            return fields_of(part)
        name = str(len(arrays))
        arrays[name] = part
        return {"array": name}

    outputs = []
    for output in surrogate.targets:
        pipeline = surrogate.pipelines[output.name]
        kind = type(pipeline.predictor).__name__
        interval = surrogate.intervals[output.name]
        outputs.append({"target": output, **fields_of(pipeline), "kind": kind, "interval": interval})
    description = {
        "format": FORMAT,
        "inputs": surrogate.inputs,
        "scale": surrogate.scale,
        "confidence": surrogate.confidence,
        "remark": surrogate.remark,
        "outputs": outputs,
        "rule": surrogate.rule,
        "factors": surrogate.factors,
        "territory": surrogate.territory,
        "can_reject": surrogate.can_reject,
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1, default=to_json))
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)


def fields_of(record: object) -> Saved:
    """Return a dataclass's fields by name. Unlike `dataclasses.asdict`, it copies no array."""
    if not is_dataclass(record):
        raise TypeError(f"a {type(record).__name__} cannot be saved in a surrogate")
    return {field.name: getattr(record, field.name) for field in fields(record)}


def load(folder: Path) -> SurrogateRecord:
    """Read the surrogate in a folder. Raise if it is damaged, or of a newer format."""
    try:
        text = (folder / DESCRIPTION).read_text()
        version = json.loads(text)["format"]
        if version > FORMAT:
            raise InputError(f"{folder} has surrogate format {version}, from a newer Osseo: upgrade to read it")
        with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            saved = json.loads(text, object_hook=lambda part: _from_json(part, arrays))
            if version == 1:
                saved = _upgrade_format_1(saved, arrays)
            return _record(saved)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"the surrogate in {folder} is damaged ({describe(error)}): train it again") from None


def _from_json(saved: Saved, arrays: Mapping[str, np.ndarray]) -> Saved | np.ndarray:
    """Return the array that a JSON object refers to, or else the object with its lists as tuples."""
    if saved.keys() == {"array"} and isinstance(saved["array"], str):
        return arrays[saved["array"]]
    return {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}


def _record(saved: Saved) -> SurrogateRecord:
    outputs = {output["target"]["name"]: output for output in saved["outputs"]}
    return SurrogateRecord(
        inputs=tuple(Input(**parameter) for parameter in saved["inputs"]),
        targets=tuple(Target(**output["target"]) for output in outputs.values()),
        pipelines={name: _pipeline(output) for name, output in outputs.items()},
        intervals={name: _interval(**output["interval"]) for name, output in outputs.items()},
        confidence=saved["confidence"],
        scale=saved["scale"],
        rule=Rule(**saved["rule"]) if saved["rule"] else None,
        factors=tuple(Factor(**factor) for factor in saved["factors"]),
        territory=_territory(saved["territory"]),
        remark=saved["remark"],
        can_reject=saved["can_reject"],
    )


def _pipeline(saved: Saved) -> Pipeline:
    return Pipeline(
        learner=saved["learner"],
        features=tuple(Feature(**feature) for feature in saved["features"]),
        transform=Transform(**saved["transform"]),
        predictor=KINDS[saved["kind"]](**saved["predictor"]),
    )


def _interval(multiple: float, spread: Saved | None = None, between: tuple[Saved, ...] = ()) -> Interval:
    return Interval(
        multiple=multiple,
        spread=Spread(**spread) if spread else None,
        between=tuple(InterpolationWidth(**width) for width in between),
    )


def _territory(saved: Saved) -> Territory:
    return Territory(
        stretches=saved.get("stretches", {}),
        clouds=tuple(Cloud(**cloud) for cloud in saved.get("clouds", ())),
        failures=_failures(saved["failures"]) if saved.get("failures") else None,
        ties=tuple(Tie(**tie) for tie in saved.get("ties", ())),
        voids=tuple(Void(**void) for void in saved.get("voids", ())),
        rarities=tuple(_rarity(rarity) for rarity in saved.get("rarities", ())),
    )


def _failures(saved: Saved) -> Failures:
    nested: Saved = {"cases": Cloud(**saved["cases"]), "risk": Kernel(**saved["risk"])}
    return Failures(**(saved | nested))


def _rarity(saved: Saved) -> Rarity:
    nested: Saved = {"cases": Cloud(**saved["cases"])}
    return Rarity(**(saved | nested))


def _upgrade_format_1(saved: Saved, arrays: Mapping[str, np.ndarray]) -> Saved:
    """Return a description of format 1 as format 2 would have it.

    Format 1 has one half-width for each output, and knows only the inputs' ranges and levels. Its arrays are named
    `NUMBER.FIELD`, by the output's position and the predictor's field.
    """
    for number, output in enumerate(saved["outputs"]):
        prefix = f"{number}."
        output["kind"] = output["predictor"]
        output["predictor"] = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
        output["interval"] = {"multiple": output["half_width"]}
        for feature in output["features"]:
            if feature["table"]:
                feature["table"] = np.array(feature["table"])
    for parameter in saved["inputs"]:
        low, high = parameter["limits"]
        parameter["log_spaced"] = parameter["log"] and not parameter["origin"] and high > 10 * low
    return saved | {"factors": (), "territory": {}, "remark": "", "can_reject": False}
