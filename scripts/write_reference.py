"""Write the manual's two pages on Python from the docstrings. `make reference` runs it, and a test checks the pages."""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import griffe

import osseo
import osseo.modelling

ROOT = Path(__file__).resolve().parent.parent
STYLE: griffe.GoogleOptions = {"returns_multiple_items": False, "returns_named_value": True}
PACKAGE = griffe.load("osseo", search_paths=[ROOT], docstring_parser="google", docstring_options=STYLE)

NOTICE = "<!-- Written by `make reference` from the docstrings. Edit those, and not this page. -->"

PYTHON_INTRODUCTION = """# Python functions

Every [command](commands.md) is a function of the package `osseo`, and a few further functions return results as Python
objects. The examples assume `import osseo`, and the campaign of the [tutorial](../tutorial.md)."""

MODELLING_INTRODUCTION = """# `osseo.modelling`

This module has all that you need to write a finite-element model as a Python class. Units are mm, N and MPa.
[Use a Python function or a Gmsh geometry as the model](../how-to/use-a-python-model.md) shows a whole class, and
[Python functions and classes as models](python-models.md) says what Osseo checks."""

RETURNED_RECORDS = (
    "campaign.workflow.Outcome",
    "campaign.runtime.status.Status",
    "campaign.api.dry_run.Preview",
    "solver.model.Result",
    "campaign.api.converge.Sweep",
    "campaign.api.optimize.Optimum",
    "surrogate.trained.surrogate.Surrogate",
    "surrogate.trained.surrogate.Prediction",
)
SOLUTION_CLASSES = (
    "solver.fem.solution.Solution",
    "solver.fem.solution.StressAndStrain",
    "solver.fem.samples.Samples",
    "solver.mesh.data.Mesh",
)

MEMBERS_FOR_USERS = {
    "FiniteElementModel": "parameters outputs geometry sizes materials supports loads measure rejection mesh screening",
    "Mesh": "quadratic cells_in nodes_on",
    "Solution": "mesh displacement strain stress internal_forces mean_strain max_displacement within near by_element "
    "nodal_stress",
    "Surrogate": "predict",
    "Parameter": "",
    "Result": "",
    "Ring": "",
    "Rod": "",
    "Zone": "",
}
"""Some classes have members that only Osseo calls. These are the others. Of any other class, all are listed."""


def describe(item: griffe.Object | griffe.Alias, level: int, prefix: str = "") -> Iterator[str]:
    """Yield the paragraphs on a function, class or attribute, with a heading of this level."""
    yield f"{'#' * level} `{prefix}{item.name}`"
    if item.is_function or (item.is_class and item.name in osseo.modelling.__all__ and item.parameters):
        yield f"```text\n{signature(item)}\n```"
    if item.docstring is None:
        raise SystemExit(f"{item.path} has no docstring")
    for section in item.docstring.parsed:
        yield from describe_section(section)
    if item.is_class:
        for member in members(item):
            yield from describe(member, level + 1, f"{item.name}.")


def members(cls: griffe.Object | griffe.Alias) -> list[griffe.Object | griffe.Alias]:
    """Return the members of a class that users need, except for fields that the class's own docstring lists."""
    if cls.name in MEMBERS_FOR_USERS:
        return [cls.all_members[name] for name in MEMBERS_FOR_USERS[cls.name].split()]
    public = [member for name, member in cls.members.items() if not name.startswith("_")]
    return [member for member in public if member.docstring and "classmethod" not in member.labels]


def signature(item: griffe.Object | griffe.Alias) -> str:
    """Return how a function or class is called, with its defaults but without annotations."""
    words = []
    for parameter in item.parameters:
        if parameter.kind is griffe.ParameterKind.var_keyword:
            words.append(f"**{parameter.name}")
            continue
        if parameter.kind is griffe.ParameterKind.var_positional:
            words.append(f"*{parameter.name}")
            continue
        if parameter.kind is griffe.ParameterKind.keyword_only and not any(word.startswith("*") for word in words):
            words.append("*")
        if parameter.name != "self":
            words.append(parameter.name if parameter.default is None else f"{parameter.name}={parameter.default}")
    return textwrap.fill(f"{item.name}({', '.join(words)})", 110, subsequent_indent="    ")


def describe_section(section: griffe.DocstringSection) -> Iterator[str]:
    """Yield one section of a docstring as Markdown."""
    match section:
        case griffe.DocstringSectionText():
            yield section.value
        case griffe.DocstringSectionParameters():
            yield table("Argument", ((entry.name, entry.description) for entry in section.value))
        case griffe.DocstringSectionAttributes():
            yield table("Attribute", ((entry.name, entry.description) for entry in section.value))
        case griffe.DocstringSectionRaises():
            yield table("Raises", ((entry.annotation, entry.description) for entry in section.value))
        case griffe.DocstringSectionReturns():
            yield "**Returns:** " + "\n".join(entry.description for entry in section.value)
        case griffe.DocstringSectionAdmonition(title="Example"):
            yield f"For example:\n\n```pycon\n{section.value.contents}\n```"
        case _:
            raise SystemExit(f"a docstring has a section of an unknown kind: {section.kind}")


def table(heading: str, rows: Iterable[tuple[object, str]]) -> str:
    lines = [f"| `{name}` | {' '.join(text.split()).replace('|', '&#124;')} |" for name, text in rows]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines])


def page(introduction: str, sections: dict[str, list[str]]) -> str:
    """Return a page. `sections` lists under each heading what it describes, by dotted paths from `osseo`."""
    paragraphs = [NOTICE, introduction]
    for heading, paths in sections.items():
        paragraphs.append(f"## {heading}")
        for path in paths:
            paragraphs.extend(describe(PACKAGE[path], level=3, prefix="" if "." in path else "osseo."))
    return "\n\n".join(paragraphs) + "\n"


def pages() -> dict[Path, str]:
    """Return the text of both pages, by their paths."""
    python = {
        "Functions": [name for name in osseo.__all__ if name.islower()],
        "What they return": list(RETURNED_RECORDS),
        "Errors": [name for name in osseo.__all__ if name.endswith("Error")],
    }
    modelling = {
        "Names to import": [f"modelling.{name}" for name in osseo.modelling.__all__],
        "The solution that `measure` gets": list(SOLUTION_CLASSES),
    }
    folder = ROOT / "docs" / "reference"
    return {
        folder / "python.md": page(PYTHON_INTRODUCTION, python),
        folder / "modelling.md": page(MODELLING_INTRODUCTION, modelling),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
