"""The section on what drives each output."""

from functools import partial

from osseo.campaign.report.blocks import Blocks, Figure
from osseo.campaign.report.figures import influence as figures
from osseo.campaign.report.sources import Material


def drivers(material: Material) -> Blocks:
    tables = material.tables
    if not (material.surrogate and tables.keys() & {"shap", "sobol"}):
        return
    transforms = [pipeline.transform for pipeline in material.surrogate.pipelines.values()]
    sentences = ["These describe the surrogate within the sampled ranges; they are not causes."]
    if any(one.log for one in transforms):
        sentences.append("Positive outputs are explained by their logarithms, so shares are of relative change.")
    if any(one.scale for one in transforms):
        sentences.append("The load is left out, since it scales the outputs exactly.")
    yield " ".join(sentences)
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
        caption = "Sobol indices, with the inputs independent and spread as the design is (surrogate/sobol.csv)."
        if material.surrogate.territory.failures:
            caption += " They take in the regions where cases failed, in which the surrogate only extrapolates."
        yield Figure("sobol", caption, draw)
    if "change" in tables.get("response_curves", ()):
        caption = (
            "How each output changes along one input: the median over the same designs, each compared with itself at "
            "the middle value, and none outside the trained space. Bands and bars are their "
            f"{100 * material.surrogate.confidence:g}% prediction intervals (surrogate/response_curves.csv)."
        )
        yield Figure("response_curves", caption, partial(figures.response_curves, material.drawn("response_curves")))
