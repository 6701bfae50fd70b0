"""A trained surrogate: predicting with it, saving it and loading it. It needs NumPy alone."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, describe, unknown
from .data import Input, Target
from .pipeline import Feature, Pipeline, Transform
from .predictors import KINDS

FORMAT = 1
DESCRIPTION, ARRAYS = "surrogate.json", "models.npz"


@dataclass(frozen=True, eq=False)
class Prediction:
    """Arrays with one value per design."""

    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    intervals: dict[str, tuple[np.ndarray, np.ndarray]]
    outside: dict[str, np.ndarray]
    """For each input that is somewhere outside the trained space, a mask of those designs"""


@dataclass(frozen=True, eq=False)
class Surrogate:
    inputs: tuple[Input, ...]
    targets: tuple[Target, ...]
    pipelines: Mapping[str, Pipeline]
    half_widths: Mapping[str, float]
    """Of each output's interval, on its learned scale"""
    confidence: float
    scale: str | None = None
    about: Mapping[str, Any] = field(default_factory=dict)

    def input(self, name: str) -> Input:
        for one in self.inputs:
            if one.name == name:
                return one
        for one in self.inputs:
            if one.name.casefold() == name.strip().casefold():
                return one
        raise unknown("input", name, (one.name for one in self.inputs))

    def predict(self, designs: Mapping[str, Any]) -> Prediction:
        """Each input is one value or an array. One that is left out takes its default."""
        given = {self.input(name).name: values for name, values in designs.items()}
        numbers = {one.name: self._numbers(one, given.get(one.name, one.default)) for one in self.inputs}
        lengths = {len(values) for values in numbers.values()} - {1}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError("the inputs must be single values or equally long lists, and not empty")
        for count in lengths:
            numbers = {name: np.broadcast_to(values, count) for name, values in numbers.items()}
        outputs, intervals = {}, {}
        for name, pipeline in self.pipelines.items():
            spread = self.half_widths[name] * np.array([[0], [-1], [1]])
            outputs[name], low, high = pipeline.transform.back(pipeline.learned(numbers) + spread, numbers)
            intervals[name] = low, high
        inputs = {
            one.name: np.array(one.levels, object)[numbers[one.name]] if one.levels else numbers[one.name]
            for one in self.inputs
        }
        return Prediction(inputs, outputs, intervals, self._outside(numbers))

    def _numbers(self, one: Input, values: Any) -> np.ndarray:
        if values is None:
            raise InputError(f"no value for the input {one.name}")
        if one.levels:
            return one.positions(np.array(values, object, ndmin=1))
        try:
            numbers = np.array(values, float, ndmin=1)
        except (TypeError, ValueError) as error:
            raise InputError(f"{one.name} must be a number ({error})") from None
        positive = one.log or one.name == self.scale
        if not (valid := np.isfinite(numbers) & (numbers > 0 if positive else True)).all():
            raise InputError(
                f"{one.name} must be a {'positive' if positive else 'finite'} number, not {numbers[~valid][0]:g}"
            )
        return numbers

    def _outside(self, numbers: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        exact = self.scale if all(pipeline.transform.scale for pipeline in self.pipelines.values()) else None
        masks = {
            one.name: np.isin(one.levels, one.untrained)[numbers[one.name]]
            if one.levels
            else (numbers[one.name] < one.limits[0]) | (numbers[one.name] > one.limits[1])
            for one in self.inputs
            if one.name != exact
        }
        return {name: mask for name, mask in masks.items() if mask.any()}

    def save(self, folder: Path) -> None:
        outputs = []
        arrays: dict[str, Any] = {}
        for number, target in enumerate(self.targets):
            pipeline = self.pipelines[target.name]
            arrays |= {f"{number}.{name}": values for name, values in vars(pipeline.predictor).items()}
            outputs.append(
                {
                    "target": asdict(target),
                    "learner": pipeline.learner,
                    "predictor": type(pipeline.predictor).__name__,
                    "features": [asdict(feature) for feature in pipeline.features],
                    "transform": asdict(pipeline.transform),
                    "half_width": self.half_widths[target.name],
                }
            )
        description = {
            "format": FORMAT,
            "inputs": [asdict(one) for one in self.inputs],
            "scale": self.scale,
            "confidence": self.confidence,
            "outputs": outputs,
            "about": self.about,
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1, default=np.ndarray.tolist))
        np.savez(folder / ARRAYS, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path) -> "Surrogate":
        try:
            saved = json.loads((folder / DESCRIPTION).read_text())
            if saved["format"] > FORMAT:
                raise InputError(
                    f"{folder} has surrogate format {saved['format']}, from a newer Osseo: upgrade to read it"
                )
            with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                pipelines = {
                    output["target"]["name"]: _pipeline(
                        output, {name.split(".")[1]: arrays[name] for name in arrays if name.startswith(f"{number}.")}
                    )
                    for number, output in enumerate(saved["outputs"])
                }
            return cls(
                tuple(map(_input, saved["inputs"])),
                tuple(Target(**output["target"]) for output in saved["outputs"]),
                pipelines,
                {output["target"]["name"]: output["half_width"] for output in saved["outputs"]},
                saved["confidence"],
                saved["scale"],
                saved["about"],
            )
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"the surrogate in {folder} is damaged ({describe(error)}): train it again") from None


def _input(saved: Mapping[str, Any]) -> Input:
    fields: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}
    return Input(**fields)


def _pipeline(saved: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Pipeline:
    features = [Feature(**one | {"table": one["table"] and np.array(one["table"])}) for one in saved["features"]]
    return Pipeline(
        saved["learner"], tuple(features), Transform(**saved["transform"]), KINDS[saved["predictor"]](**arrays)
    )
