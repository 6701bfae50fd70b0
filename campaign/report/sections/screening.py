"""The section on flags."""

from functools import partial

from osseo.campaign.report.blocks import Alert, Blocks, Figure
from osseo.campaign.report.figures import flags as figures
from osseo.campaign.report.sources import Material
from osseo.campaign.wording import cell
from osseo.surrogate import CAVEAT


def flags(material: Material) -> Blocks:
    if not (material.surrogate and (rule := material.surrogate.rule)):
        return
    yield Alert(CAVEAT)
    disuse, mild, overload = map(cell, rule.zones)
    discounts = " and ".join(f"{100 * share:g}% for {level}" for level, share in rule.discounts.items())
    vetoes = ", ".join(f"{name} above {cell(limit)}" for name, limit in rule.vetoes.items())
    sentences = [f"Flag 3 is {rule.output} above {overload}, and Flag 2 above {mild}."]
    if discounts:
        sentences.append(f"Both limits fall by {discounts}.")
    if discounts and rule.classes:
        typical = ", ".join(f"{level} {cell(value)}" for level, value in rule.classes.items())
        sentences.append(f"A design's class is the one nearest to its {rule.by} in the logarithm: {typical}.")
    if vetoes:
        sentences.append(f"Flag 1 is a value below {disuse}, or a veto: {vetoes}.")
        sentences.append("No held-out case has a part in the vetoes.")
    else:
        sentences.append(f"Flag 1 is a value below {disuse}.")
    yield " ".join([*sentences, "Anything else is Flag 0."])
    examples = material.tables["flag_examples"]
    yield Figure(
        "flag_examples",
        "A held-out row of each flag, then those nearest a limit.",
        partial(figures.examples, examples, rule.output),
    )
    shown = {name: name.replace("_", " ") for name in examples if not name.endswith("_limit") and name != "group"}
    yield material.saved("flag_examples", "Those examples.", shown)
    yield Figure(
        "flag_confusion",
        "All held-out rows (surrogate/flag_confusion.csv).",
        partial(figures.confusion, material.tables["flag_confusion"]),
    )
    columns = {"flag": "solved flag", "rows": "rows", "recall": "predicted alike %"}
    yield material.saved("flag_recall", "Recall, with 95% cluster-bootstrap intervals.", columns)
    yield material.saved("flag_distances", "How far the solved value is from the nearest zone limit.")
    if len(material.tables["flag_schedules"]) > 1:
        yield material.saved("flag_schedules", "Agreement, and the rows of each solved flag, under other discounts.")
