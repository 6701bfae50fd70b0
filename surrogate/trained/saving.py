"""A surrogate's two files: its description as JSON, and its arrays. Reading them runs no code and needs NumPy alone."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo.errors import InputError, describe
from osseo.surrogate.data import Input, Target
from osseo.surrogate.domain.combinations import Tie, Void
from osseo.surrogate.domain.territory import Cloud, Failures, Rarity, Territory
from osseo.surrogate.learners.pipeline import Feature, Pipeline, Transform
from osseo.surrogate.learners.predictors import KINDS, Kernel

from .flags import Rule
from .intervals import Between, Factor, Interval, Spread

if TYPE_CHECKING:
    from .surrogate import Surrogate

FORMAT = 2
DESCRIPTION, ARRAYS = "surrogate.json", "models.npz"

Saved = dict[str, Any]


def save(surrogate: "Surrogate", folder: Path) -> None:
    """In the description, each array is `{"array": its name in the other file}`."""
    arrays: dict[str, Any] = {}

    def plain(part: Any) -> Saved:
        if not isinstance(part, np.ndarray):
            return _contents(part)
        name = str(len(arrays))
        arrays[name] = part
        return {"array": name}

    description = {
        "format": FORMAT,
        "inputs": surrogate.inputs,
        "scale": surrogate.scale,
        "confidence": surrogate.confidence,
        "remark": surrogate.remark,
        "outputs": [
            {
                "target": target,
                **_contents(surrogate.pipelines[target.name]),
                "kind": type(surrogate.pipelines[target.name].predictor).__name__,
                "interval": surrogate.intervals[target.name],
            }
            for target in surrogate.targets
        ],
        "rule": surrogate.rule,
        "factors": surrogate.factors,
        "territory": surrogate.territory,
        "can_reject": surrogate.can_reject,
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1, default=plain))
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)


def _contents(record: Any) -> Saved:
    """Return a dataclass's fields. `asdict` would copy their arrays."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def load(folder: Path) -> Saved:
    """Return the fields of the surrogate in a folder."""
    try:
        text = (folder / DESCRIPTION).read_text()
        if (version := json.loads(text)["format"]) > FORMAT:
            raise InputError(f"{folder} has surrogate format {version}, from a newer Osseo: upgrade to read it")
        with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:

            def restored(saved: Saved) -> Any:
                if saved.keys() == {"array"} and isinstance(saved["array"], str):
                    return arrays[saved["array"]]
                return {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}

            saved = json.loads(text, object_hook=restored)
            return _fields(_from_format_1(saved, arrays) if version == 1 else saved)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"the surrogate in {folder} is damaged ({describe(error)}): train it again") from None


def _fields(saved: Saved) -> Saved:
    outputs = {output["target"]["name"]: output for output in saved["outputs"]}
    return {
        "inputs": tuple(Input(**one) for one in saved["inputs"]),
        "targets": tuple(Target(**output["target"]) for output in outputs.values()),
        "pipelines": {name: _pipeline(output) for name, output in outputs.items()},
        "intervals": {name: _interval(**output["interval"]) for name, output in outputs.items()},
        "rule": saved["rule"] and Rule(**saved["rule"]),
        "factors": tuple(Factor(**factor) for factor in saved["factors"]),
        "territory": _territory(saved["territory"]),
        **{key: saved[key] for key in ("confidence", "scale", "remark", "can_reject")},
    }


def _pipeline(saved: Saved) -> Pipeline:
    features = tuple(Feature(**one) for one in saved["features"])
    return Pipeline(
        saved["learner"], features, Transform(**saved["transform"]), KINDS[saved["kind"]](**saved["predictor"])
    )


def _interval(multiple: float, spread: Saved | None = None, between: tuple[Saved, ...] = ()) -> Interval:
    return Interval(multiple, Spread(**spread) if spread else None, tuple(Between(**one) for one in between))


def _territory(saved: Saved) -> Territory:
    return Territory(
        saved.get("stretches", {}),
        tuple(Cloud(**cloud) for cloud in saved.get("clouds", ())),
        _failures(**saved["failures"]) if saved.get("failures") else None,
        tuple(Tie(**tie) for tie in saved.get("ties", ())),
        tuple(Void(**void) for void in saved.get("voids", ())),
        tuple(Rarity(**one | {"cases": Cloud(**one["cases"])}) for one in saved.get("rarities", ())),
    )


def _failures(cases: Saved, risk: Saved, **rest: Any) -> Failures:
    return Failures(Cloud(**cases), Kernel(**risk), **rest)


def _from_format_1(saved: Saved, arrays: Mapping[str, np.ndarray]) -> Saved:
    """Format 1 has one half-width for each output, and knows only the inputs' ranges and levels."""
    for number, output in enumerate(saved["outputs"]):
        output["kind"], output["interval"] = output["predictor"], {"multiple": output["half_width"]}
        output["predictor"] = {name.split(".")[1]: arrays[name] for name in arrays if name.startswith(f"{number}.")}
        for feature in output["features"]:
            feature["table"] = feature["table"] and np.array(feature["table"])
    for one in saved["inputs"]:
        one["log_spaced"] = one["log"] and not one["origin"] and one["limits"][1] > 10 * one["limits"][0]
    return saved | {"factors": (), "territory": {}, "remark": "", "can_reject": False}
