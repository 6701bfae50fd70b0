"""This section of the report states the screening rule, and how well the predicted flags agree with solved ones."""

from functools import partial

from osseo.campaign.report.blocks import Alert, Blocks, Figure, Table, surrogate_file
from osseo.campaign.report.figures.flags import draw_confusion, draw_examples
from osseo.campaign.report.sources import Sources
from osseo.campaign.wording import cell
from osseo.surrogate import CAVEAT
from osseo.surrogate.trained.flags import Rule


def flags(sources: Sources) -> Blocks:
    """Yield the rule in words, some examples, and the agreement on the held-out rows."""
    rule = sources.surrogate.rule if sources.surrogate else None
    if rule is None:
        return
    yield Alert(CAVEAT)
    yield _describe(rule)

    tables = sources.study_tables
    examples = tables.flag_examples
    if examples is not None:
        caption = "A held-out row of each flag, then those nearest a limit."
        yield Figure("flag_examples", caption, partial(draw_examples, examples, rule.output))
        columns = {name: name.replace("_", " ") for name in examples if name != "group" and not name.endswith("_limit")}
        yield Table.of("Those examples.", examples, columns, surrogate_file("flag_examples"))
    if tables.flag_confusion is not None:
        caption = f"All held-out rows ({surrogate_file('flag_confusion')})."
        yield Figure("flag_confusion", caption, partial(draw_confusion, tables.flag_confusion))
    if tables.flag_recall is not None:
        caption = "Recall, with 95% cluster-bootstrap intervals."
        columns = {"flag": "solved flag", "rows": "rows", "recall": "predicted alike %"}
        yield Table.of(caption, tables.flag_recall, columns, surrogate_file("flag_recall"))
    if tables.flag_distances is not None:
        caption = "How far the solved value is from the nearest zone limit."
        yield Table.of(caption, tables.flag_distances, file=surrogate_file("flag_distances"))
    if tables.flag_schedules is not None and len(tables.flag_schedules) > 1:
        caption = "Agreement, and the rows of each solved flag, under other discounts."
        yield Table.of(caption, tables.flag_schedules, file=surrogate_file("flag_schedules"))


def _describe(rule: Rule) -> str:
    """Return a paragraph that says which designs get each flag."""
    disuse, mild_overload, overload = map(cell, rule.zones)
    sentences = [f"Flag 3 is {rule.output} above {overload}, and Flag 2 above {mild_overload}."]
    if rule.discounts:
        discounts = " and ".join(f"{100 * share:g}% for {level}" for level, share in rule.discounts.items())
        sentences.append(f"Both limits fall by {discounts}.")
    if rule.discounts and rule.classes:
        typical = ", ".join(f"{level} {cell(value)}" for level, value in rule.classes.items())
        sentences.append(f"A design's class is the one nearest to its {rule.by} in the logarithm: {typical}.")
    if rule.vetoes:
        vetoes = ", ".join(f"{name} above {cell(limit)}" for name, limit in rule.vetoes.items())
        sentences.append(f"Flag 1 is a value below {disuse}, or a veto: {vetoes}.")
        sentences.append("No held-out case has a part in the vetoes.")
    else:
        sentences.append(f"Flag 1 is a value below {disuse}.")
    return " ".join([*sentences, "Anything else is Flag 0."])
