"""This section of the report shows what drives each output."""

from functools import partial

from osseo.campaign.report.blocks import Blocks, Figure, surrogate_file
from osseo.campaign.report.figures.influence import draw_response_curves, draw_shares
from osseo.campaign.report.sources import Sources, drawn_rows


def drivers(sources: Sources) -> Blocks:
    """Yield the figures of the Shapley values, the Sobol indices and the response curves."""
    surrogate = sources.surrogate
    tables = sources.study_tables
    if surrogate is None or (tables.shap is None and tables.sobol is None):
        return
    transforms = [pipeline.transform for pipeline in surrogate.pipelines.values()]
    sentences = ["These describe the surrogate within the sampled ranges; they are not causes."]
    if any(transform.log for transform in transforms):
        sentences.append("Positive outputs are explained by their logarithms, so shares are of relative change.")
    if any(transform.scale for transform in transforms):
        sentences.append("The load is left out, since it scales the outputs exactly.")
    yield " ".join(sentences)

    if tables.shap is not None:
        caption = (
            f"Each input's share of the mean absolute SHAP value, over {tables.shap['rows'].min():,} "
            f"development rows ({surrogate_file('shap')})."
        )
        draw = partial(draw_shares, drawn_rows(tables.shap), {"percent": "SHAP"}, "% of the total")
        yield Figure("shap", caption, draw)

    if tables.sobol is not None:
        caption = f"Sobol indices, with the inputs independent and spread as the design is ({surrogate_file('sobol')})."
        if surrogate.territory.failures:
            caption += " They take in the regions where cases failed, in which the surrogate only extrapolates."
        columns = {"first": "alone (first order)", "total": "with interactions (total)"}
        draw = partial(draw_shares, drawn_rows(tables.sobol), columns, "share of the variance")
        yield Figure("sobol", caption, draw)

    curves = tables.response_curves
    if curves is not None and "change" in curves:  # The curves of release 0.1.0 lack that column.
        caption = (
            "How each output changes along one input: the median over the same designs, each compared with itself at "
            "the middle value, and none outside the trained space. Bands and bars are their "
            f"{100 * surrogate.confidence:g}% prediction intervals ({surrogate_file('response_curves')})."
        )
        yield Figure("response_curves", caption, partial(draw_response_curves, drawn_rows(curves)))
