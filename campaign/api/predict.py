"""`osseo.predict`: asking a surrogate about one design. This needs NumPy alone, so the command answers at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from osseo.errors import InputError
from osseo.surrogate.trained.surrogate import Surrogate

from .load import load


def predict(surrogate: str | Path | Surrogate, design: Mapping[str, object] | None = None) -> dict[str, Any]:
    """Predict the outputs of one design, each with its interval.

    Args:
        surrogate: A campaign folder, a copy of its `surrogate` folder, or what `osseo.load` has returned.
        design: The values of the inputs, by name. An input that is left out takes its default.

    Returns:
        A dict that is the same as the output of `osseo predict --json`.

        - `inputs`: the design, with the defaults filled in. A boolean is a level, and so is the text "True" or "False".
        - `outputs`: the predicted value of each output.
        - `intervals`: the lower and upper limit of each output, at the level `confidence`.
        - `flag`: the screening flag, or None if the surrogate has no screening. With a flag come `flag_reason` and
          `flag_uncertain`, and where they apply `largest_load` and `largest_load_cautious`.
        - `outside`: the inputs that lie outside the trained space. The prediction can be trusted only if it is empty.
        - `remarks`: sentences on why they do, and on whether the cases were too few for the intervals' level.

    Raises:
        InputError: If there is no surrogate, a name or value is invalid, or an input without a default is left out.

    Example:
        >>> answer = osseo.predict("runs/quickstart", {"bone_quality": "D3", "cantilever_length": 12})
        >>> answer["outputs"]["bone_strain"], answer["intervals"]["bone_strain"]
    """
    if not isinstance(surrogate, Surrogate):
        surrogate = load(surrogate)
    design = {} if design is None else dict(design)
    if several := [name for name, value in design.items() if np.size(np.array(value, object)) > 1]:
        raise InputError(f"{several[0]} has several values: to predict many designs, use osseo.load(folder).predict")
    prediction = surrogate.predict(design)
    screening = {name: values.item() for name, values in prediction.screening.items()}
    remarks = [f"{finding}." for finding in prediction.findings]
    if surrogate.remark:
        remarks.append(surrogate.remark)
    return {
        "inputs": {name: values.item() for name, values in prediction.inputs.items()},
        "outputs": {name: values.item() for name, values in prediction.outputs.items()},
        "intervals": {name: [low.item(), high.item()] for name, (low, high) in prediction.intervals.items()},
        "confidence": surrogate.confidence,
        **(screening or {"flag": None}),
        "outside": list(prediction.outside),
        "remarks": remarks,
    }
