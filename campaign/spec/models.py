"""From the `[model]` table to a model. Nothing else in `campaign` tells the kinds of model apart."""

import ast
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from osseo import names
from osseo.campaign.store.findings import Findings
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.read import UserTable
from osseo.cluster.supervisor import call_apart
from osseo.errors import InputError
from osseo.solver import models
from osseo.solver.model import Model
from osseo.solver.user.arguments import Examples
from osseo.solver.user.python.function import FunctionModel
from osseo.solver.user.tracking.source import Source

from .config import Config, ModelSection, validate
from .design import design_table, is_remark


def load_model(config: Config, home: Path) -> tuple[Model, UserTable | None]:
    """The model, and the design's table if it has one. Paths in the config are relative to `home`."""
    make = _maker(config.model, home)
    examples = {
        name: given if isinstance(given, list) else [0.5 if isinstance(given, dict) else given]
        for name, given in config.design.parameters.items()
    }
    model = make(examples)
    if table := design_table(config.design, home, [parameter.name for parameter in model.parameters]):
        columns = names.pair("column", (one.name for one in model.parameters if one.levels), table.names).values()
        for name in table.names:
            if name in columns or not is_remark(name):
                cells = table.text(name) if name in columns else table.values(name)
                examples.setdefault(name, list(dict.fromkeys(cells.tolist())))
        model = make(examples)
    if not model.parameters:
        raise InputError(f"{model.name} takes no parameters")
    return model, table


def stored_model(store: Store) -> tuple[Model, Config, Path]:
    """The model that a campaign ran, with its config and the folder that its paths start from."""
    config, home = (
        validate(Config, store.attrs["campaign"]),
        store.path.resolve().parent / store.attrs["campaign_folder"],
    )
    model, _ = load_model(config, home.resolve())
    if Findings(store.path.parent, model).version != store.attrs["model_version"]:
        raise InputError(f"{model.name} has changed since this campaign ran: run the campaign again")
    return model, config, home.resolve()


def _maker(section: ModelSection, home: Path) -> Callable[[Examples], Model]:
    """Some models tell levels from numbers by the design's values."""
    content: dict[str, Any] = section.model_dump(exclude_defaults=True)
    if section.command:
        from osseo.solver.user.program.command import CommandModel, CommandSettings

        return partial(CommandModel, validate(CommandSettings, content, "model."), home)
    if section.python:
        file, _, name = section.python.rpartition(":")
        if not file:
            raise InputError(f'model.python should be "FILE.py:FUNCTION" or "FILE.py:CLASS", not {section.python!r}')
        source = Source.of(
            home / Path(file).expanduser(), name, [home / Path(one).expanduser() for one in section.depends]
        )
        if isinstance(definition := source.definition(), ast.FunctionDef):
            return partial(FunctionModel, source, definition)
        from osseo.solver.user.python.subclass import StandIn

        model = call_apart(StandIn, source, call_apart)
    elif section.mesh:
        from osseo.solver.user.mesh_file.model import MeshFileModel
        from osseo.solver.user.mesh_file.settings import MeshFileSettings

        model = MeshFileModel(validate(MeshFileSettings, content, "model."), home)
    else:
        model = models.get(str(section.name))
    return lambda _: model
