"""This is the report's table of contents."""

from collections.abc import Callable

from .blocks import Blocks
from .sections import answer, design, influence, mesh_accuracy, methods, screening, solves, splits, validation
from .sources import Sources

SECTIONS: dict[str, Callable[[Sources], Blocks]] = {
    "The answer": answer.answer,
    "Mesh and stress": solves.pictures,
    "Mesh convergence": mesh_accuracy.convergence,
    "The design": design.design,
    "Solver and mesh checks": solves.checks,
    "Against the reference": solves.reference,
    "Choice of model": validation.choice,
    "On held-out designs": validation.holdout,
    "Learning curve": validation.learning,
    "What drives each output": influence.drivers,
    "Screening": screening.flags,
    "Regressors on random splits": splits.regressors,
    "Extrapolation": splits.extrapolation,
    "Methods and versions": methods.methods,
}
"""Each section's title, and the function that writes it. A section that yields nothing is left out."""
