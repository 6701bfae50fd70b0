"""The section on what drives each output."""

from functools import partial

from ..figures import influence as figures
from .blocks import Blocks, Figure
from .material import Material


def drivers(material: Material) -> Blocks:
    tables = material.tables
    if not (material.surrogate and tables.keys() & {"shap", "sobol"}):
        return
    transforms = [pipeline.transform for pipeline in material.surrogate.pipelines.values()]
    yield (
        "These describe the surrogate within the sampled ranges; they are not causes."
        + " Positive outputs are explained by their logarithms, so shares are of relative change."
        * any(one.log for one in transforms)
        + " The load is left out, since it scales the outputs exactly." * any(one.scale for one in transforms)
    )
    if "shap" in tables:
        caption = (
            f"Each input's share of the mean absolute SHAP value, over {tables['shap']['rows'].min():,} "
            "development rows (surrogate/shap.csv)."
        )
        yield Figure(
            "shap", caption, partial(figures.shares, material.drawn("shap"), {"percent": "SHAP"}, "% of the total")
        )
    if "sobol" in tables:
        columns = {"first": "alone (first order)", "total": "with interactions (total)"}
        draw = partial(figures.shares, material.drawn("sobol"), columns, "share of the variance")
        yield Figure(
            "sobol", "Sobol indices, with the inputs independent and spread evenly (surrogate/sobol.csv).", draw
        )
        caption = (
            "Each output's median as one input changes and the others stay spread (surrogate/response_curves.csv)."
        )
        yield Figure("response_curves", caption, partial(figures.response_curves, material.drawn("response_curves")))
