"""A surrogate's accuracy and its answers as text."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from osseo.campaign.wording import cell, table, with_limits
from osseo.surrogate import CAVEAT, FLAGS

if TYPE_CHECKING:
    from osseo.campaign.api.optimize import Optimum
    from osseo.surrogate.trained.surrogate import Surrogate


def accuracy(metrics: Mapping[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """The header and rows of the table that sums up a training."""
    header = ["output", "model", "CV MAPE %", "test MAPE %", "test R²", "test RMSE", "unit"]
    if any(one["mesh_error"] for one in metrics["outputs"].values()):
        header.append("mesh error %")
    rows = [
        [
            name,
            one["model"],
            cell(one["cv"]["mape"], 3),
            with_limits(one["holdout"], "mape") + (" (estimated)" if one["holdout"].get("estimated") else ""),
            with_limits(one["holdout"], "r2", 4),
            cell(one["holdout"]["rmse"], 3),
            one["unit"],
            _mesh_error(one["mesh_error"] or {}),
        ][: len(header)]
        for name, one in metrics["outputs"].items()
    ]
    return header, rows


def _mesh_error(record: Mapping[str, Any]) -> str:
    return record.get("remark") or cell(record.get("worst_percent"), 2)


def protocol(metrics: Mapping[str, Any]) -> str:
    """Say what the groups were, and how the scores came about."""
    trained, tested, groups = metrics["development_groups"], metrics["held_out_groups"], metrics["grouping"]
    if tested:
        sentences = [f"Trained on {trained:,} and tested on {tested:,} {groups}."]
    else:
        sentences = [f"Trained on {trained:,} {groups}. The draw held out none, so each was left out in turn to test."]
    sentences.append("In brackets, 95% bootstrap intervals.")
    if crossed := metrics.get("crossed"):
        sentences.append(
            f"The cases repeat their values of {', '.join(crossed)}, so each value was also left out as a whole."
        )
    if any(one["holdout"].get("estimated") for one in metrics["outputs"].values()):
        sentences.append(
            "A score is estimated where new designs lie farther from the training cases, or nearer, than held-out ones."
        )
    return " ".join([*sentences, *metrics.get("remarks", ())])


def flag_agreement(metrics: Mapping[str, Any]) -> str:
    return (
        f"Predicted flags match the solved ones in {metrics['flag_agreement_percent']:.1f}% of held-out rows. {CAVEAT}"
    )


def prediction(answer: Mapping[str, Any], surrogate: "Surrogate") -> str:
    rows = [
        [one.name, answer["outputs"][one.name], " to ".join(map(cell, answer["intervals"][one.name])), one.unit]
        for one in surrogate.targets
    ]
    parts = [
        " ".join(f"{name}={cell(value, 6)}" for name, value in answer["inputs"].items()),
        table(["output", "value", f"{100 * answer['confidence']:g}% interval", "unit"], rows),
    ]
    if (flag := answer["flag"]) is not None:
        lines = [f"Flag {flag}, {FLAGS[flag]}: {answer['flag_reason']}."]
        if answer["flag_uncertain"]:
            lines.append("UNCERTAIN: the interval crosses a boundary.")
        if "largest_load" in answer:
            largest, cautious = (cell(answer[key]) for key in ("largest_load", "largest_load_cautious"))
            unit = surrogate.input(str(surrogate.scale)).unit
            lines.append(f"No overload flag up to {largest} {unit}, or {cautious} {unit} at the top of the interval.")
        parts.append("\n".join([*lines, CAVEAT]))
    if answer["outside"]:
        parts.append(
            f"OUTSIDE the trained space in {', '.join(answer['outside'])}: neither values nor intervals can be trusted."
        )
    if answer["remarks"]:
        parts.append("\n".join(answer["remarks"]))
    return "\n\n".join(parts)


def optimum(found: "Optimum") -> str:
    best, surrogate = found.best, found.surrogate
    header, columns = [], []
    for name in dict.fromkeys([*found.free, *found.concerned]):
        header.append(name)
        columns.append(best[name].tolist())
        if name in found.concerned and (solved := surrogate.own_name(f"{name}_solved")) in best:
            header.append("solved")
            columns.append(best[solved].tolist())
    for name in map(surrogate.own_name, ("holds_when_solved", "solve_error", "outside")):
        if name in best and (best[name] != "").any():
            header.append(name)
            columns.append(best[name].tolist())
    fixed = " ".join(
        f"{one.name}={cell(best[one.name].iloc[0], 6)}" for one in surrogate.inputs if one.name not in found.free
    )
    parts = [f"Fixed: {fixed}"] if fixed else []
    parts.append(table(header, zip(*columns, strict=True)))
    if len(found.front) > len(best):
        parts.append(f"These are spread along a Pareto front of {len(found.front):,} designs.")
    parts += found.remarks
    if surrogate.remark:
        parts.append(surrogate.remark)
    if surrogate.own_name("flag") in header:
        parts.append(CAVEAT)
    return "\n\n".join([*parts, f"Results are in {found.folder}"])
