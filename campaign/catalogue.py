"""From the `[model]` table to a model, with the design table whose columns it may need to see."""

from pathlib import Path

from ..errors import InputError
from ..solver import models
from ..solver.function import FunctionModel
from ..solver.model import Model
from .config import Config
from .design import design_table
from .tables import UserTable


def load_model(config: Config, folder: Path) -> tuple[Model, UserTable | None]:
    """Paths in the config are relative to `folder`."""
    model: Model
    if config.model.name:
        model = models.get(config.model.name)
        return model, design_table(config.design, folder, [parameter.name for parameter in model.parameters])
    file, _, function = str(config.model.python).rpartition(":")
    if not file:
        raise InputError(f'model.python should be "FILE.py:FUNCTION", not {config.model.python!r}')
    path, depends = folder / Path(file).expanduser(), [folder / one for one in config.model.depends]
    examples = {
        name: given if isinstance(given, list) else [0.0 if isinstance(given, dict) else given]
        for name, given in config.design.parameters.items()
    }
    names = [parameter.name for parameter in FunctionModel(path, function, [], examples).parameters]
    if table := design_table(config.design, folder, names):
        own = {table.name(name): name for name in names if table.has(name)}
        examples |= {own.get(name, name): list(dict.fromkeys(table.values(name).tolist())) for name in table.names}
    model = FunctionModel(path, function, depends, examples)
    if not model.parameters:
        raise InputError(f"{model.name} takes no parameters")
    return model, table
