"""Making the model that the `[model]` table describes. From here on, a campaign treats all kinds of model alike.

The code for a kind of model is imported only when that kind is used, since some of it loads the whole solver.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from osseo import names
from osseo.campaign.store.model_inputs.findings import Findings
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.table import UserTable
from osseo.cluster.supervisor import call_apart
from osseo.errors import InputError
from osseo.solver import models
from osseo.solver.model import Model
from osseo.solver.user.arguments import Examples
from osseo.solver.user.python.function import FunctionModel
from osseo.solver.user.tracking.source import Source

from .config import Config
from .design_table import is_remark, read_design_table
from .model_table import BuiltInModelTable, CommandModelTable, MeshModelTable, ModelTable, PythonModelTable
from .validation import validate

ModelFactory = Callable[[Examples], Model]
"""Makes a model from example values of its parameters, by which a function or program tells levels from numbers."""


@dataclass(frozen=True)
class StoredModel:
    """The model that a stored campaign ran."""

    model: Model
    config: Config
    home: Path
    """The folder that the config's paths start from."""


def load_model(config: Config, home: Path) -> tuple[Model, UserTable | None]:
    """Return the model, and the design's table if it has one. Paths in the config start from `home`."""
    make_model = _model_factory(config.model, home)
    examples = {name: _example_values(given) for name, given in config.design.parameters.items()}
    model = make_model(examples)
    table = read_design_table(config.design, home, [parameter.name for parameter in model.parameters])
    if table is not None:
        for name, values in _table_examples(model, table).items():
            examples.setdefault(name, values)
        model = make_model(examples)
    if not model.parameters:
        raise InputError(f"{model.name} takes no parameters")
    return model, table


def stored_model(store: Store) -> StoredModel:
    """Return the model that a store's campaign ran. Raise if it has been edited since."""
    config = validate(Config, store.metadata.campaign)
    home = (store.path.resolve().parent / store.metadata.campaign_folder).resolve()
    if_moved = (
        f"The model was looked for in {home}. If the campaign folder has been moved or copied, run the campaign file "
        f"once with --out {store.path.parent}"
    )
    try:
        model, _ = load_model(config, home)
    except InputError as error:
        raise InputError(f"{error}. {if_moved}") from None
    if Findings(store.path.parent, model).version != store.metadata.model_version:
        changed = f"{model.name} has changed since this campaign ran: run the campaign again"
        raise InputError(f"{changed}. {if_moved}" if model.user_files() else changed)
    return StoredModel(model, config, home)


def _example_values(given: object) -> list[object]:
    if isinstance(given, list):
        return given
    if isinstance(given, dict):
        return [0.5]  # A range stands for numbers that need not be whole.
    return [given]


def _table_examples(model: Model, table: UserTable) -> dict[str, list[object]]:
    """Return the distinct values of each column. They stay text where the model is known to have levels."""
    with_levels = [parameter.name for parameter in model.parameters if parameter.levels]
    text_columns = names.pair("column", with_levels, table.names).values()
    examples = {}
    for column in table.names:
        if column in text_columns:
            examples[column] = list(dict.fromkeys(table.text(column).tolist()))
        elif not is_remark(column):
            examples[column] = list(dict.fromkeys(table.values(column).tolist()))
    return examples


def _model_factory(table: ModelTable, home: Path) -> ModelFactory:
    match table:
        case BuiltInModelTable():
            return _constant(models.get(table.name))
        case PythonModelTable():
            return _python_factory(table, home)
        case MeshModelTable():
            from osseo.solver.user.mesh_file.model import MeshFileModel
            from osseo.solver.user.mesh_file.settings import MeshFileSettings

            mesh_settings = validate(MeshFileSettings, table.model_dump(exclude_defaults=True), table="model")
            return _constant(MeshFileModel(mesh_settings, home))
        case CommandModelTable():
            from osseo.solver.user.program.command import CommandModel, CommandSettings

            command_settings = validate(CommandSettings, table.model_dump(exclude_defaults=True), table="model")
            return partial(CommandModel, command_settings, home)
    raise InputError("a table of results has no model to solve")


def _python_factory(table: PythonModelTable, home: Path) -> ModelFactory:
    file, _, name = table.python.rpartition(":")
    if not file:
        raise InputError(f'model.python should be "FILE.py:FUNCTION" or "FILE.py:CLASS", not {table.python!r}')
    depends = [home / Path(path).expanduser() for path in table.depends]
    source = Source.of(home / Path(file).expanduser(), name, depends)
    definition = source.definition()
    if isinstance(definition, ast.FunctionDef):
        return partial(FunctionModel, source, definition)
    from osseo.solver.user.python.subclass import StandIn

    # A user's class is only ever run in a child process, so that it cannot crash the driver.
    return _constant(call_apart(StandIn, source, call_apart))


def _constant(model: Model) -> ModelFactory:
    """Return the factory of a model that declares its parameters, and so needs no examples."""
    return lambda _examples: model
