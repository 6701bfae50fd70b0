"""Reading and validating a campaign file."""

import os
import re
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from osseo import names
from osseo.cluster.settings import ClusterSettings
from osseo.errors import InputError, unknown
from osseo.solver.settings import Element, MeshSettings, Method, Sizing, size_factor
from osseo.surrogate.settings import AnalysisSettings, Study, SurrogateSettings
from osseo.text import read_text

SizeFactor = Annotated[Any, AfterValidator(size_factor)]
Settings = TypeVar("Settings", bound=BaseModel)

MODEL_KINDS = {
    "name": (),
    "python": ("depends",),
    "mesh": ("scale", "boxes", "materials", "supports", "loads", "outputs"),
    "command": ("templates", "depends", "outputs", "failure", "success"),
    "results": ("inputs", "outputs", "group"),
}
"""Each way to give a model, with the other keys of `[model]` that it takes"""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelSection(Section):
    name: str | None = Field(None, min_length=1)
    python: str | None = Field(None, min_length=1)
    mesh: str | None = Field(None, min_length=1)
    command: list[str] | None = Field(None, min_length=1)
    results: str | None = Field(None, min_length=1)
    depends: list[str] = []
    inputs: list[str] = []
    outputs: Any = None
    group: str | None = None
    templates: Any = None
    failure: Any = None
    success: Any = None
    scale: Any = None
    boxes: Any = None
    materials: Any = None
    supports: Any = None
    loads: Any = None

    @property
    def kind(self) -> str:
        return next(kind for kind in MODEL_KINDS if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _one_kind(self) -> "ModelSection":
        if sum(getattr(self, kind) is not None for kind in MODEL_KINDS) != 1:
            raise ValueError(f"needs exactly one of {', '.join(MODEL_KINDS)}")
        for key in self.model_dump(exclude_defaults=True).keys() - {self.kind, *MODEL_KINDS[self.kind]}:
            raise ValueError(f"has {key}, which does not go with {self.kind}")
        if self.results and not (
            isinstance(self.outputs or [], list) and all(isinstance(one, str) for one in self.outputs or [])
        ):
            raise ValueError("outputs should be a list of column names")
        return self


class DesignSection(Section):
    method: Literal["sobol", "lhs", "grid", "table"] = "sobol"
    cases: Any = None
    seed: int = Field(42, ge=0, lt=2**32)
    table: str | list[dict[str, Any]] | None = None
    group_by: list[str] | None = Field(None, min_length=1)
    parameters: dict[str, Any] = {}
    scale: dict[str, Any] = {}


class MeshSection(Section):
    element: Element = "tet10"
    sizing: Sizing = "graded"
    density: SizeFactor = 1.0
    check_cases: int = Field(3, ge=0)
    audit: SizeFactor | None = None

    @property
    def settings(self) -> MeshSettings:
        return MeshSettings(self.element, self.sizing, self.density)


class SolverSection(Section):
    method: Method = "auto"


class FieldsSection(Section):
    hdf5: bool = True
    vtu: bool = False

    @model_validator(mode="after")
    def _vtu_beside_hdf5(self) -> "FieldsSection":
        if self.vtu and not self.hdf5:
            raise ValueError("vtu = true needs hdf5 = true")
        return self


class ConvergenceSection(Section):
    cases: list[int | str] | None = Field(None, min_length=1)
    densities: list[SizeFactor] | None = None
    outputs: list[str] | None = None


class AdaptiveSection(Section):
    budget: int = Field(ge=10, le=5000)
    batch: int = Field(20, ge=1, le=500)
    target_percent: float = Field(0, ge=0)


class ReferenceSection(Section):
    table: str
    columns: dict[str, str] = {}
    """The table's name for each parameter and output, where it differs"""


class Config(Section):
    model: ModelSection
    design: DesignSection = DesignSection()
    mesh: MeshSection = MeshSection()
    solver: SolverSection = SolverSection()
    fields: FieldsSection = FieldsSection()
    convergence: ConvergenceSection = ConvergenceSection()
    surrogate: SurrogateSettings = SurrogateSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    screening: dict[str, Any] = {}
    """Changes to the model's own screening settings, with which they are validated"""
    reference: ReferenceSection | None = None
    adaptive: AdaptiveSection | None = None
    cluster: ClusterSettings = ClusterSettings()

    @model_validator(mode="after")
    def _tables_fit_the_model(self) -> "Config":
        if self.model.results is None and "design" not in self.model_fields_set:
            raise ValueError("design is missing")
        for table in self.model_fields_set & {
            "design",
            "mesh",
            "solver",
            "fields",
            "convergence",
            "adaptive",
            "reference",
        }:
            if self.model.results is not None:
                raise ValueError(f"[{table}] does not go with model.results, whose cases are solved already")
        if self.adaptive and self.design.method not in ("sobol", "lhs"):
            raise ValueError("[adaptive] needs a sobol or lhs design, whose space it draws from")
        return self

    def study(self, screening: Mapping[str, Any]) -> Study:
        """`screening` is the model's own. It applies unless the surrogate leaves out an output that it needs."""
        own = dict(self.screening)
        if not isinstance(enabled := own.pop("enabled", True), bool):
            raise InputError(f"screening.enabled should be true or false, without quotes, not {enabled!r}")
        if not enabled or not (own or screening):
            return Study(surrogate=self.surrogate, analysis=self.analysis)
        study = validate(
            Study, {"surrogate": self.surrogate, "analysis": self.analysis, "screening": {**screening, **own}}
        )
        return study if own else study.screening_only_if_learned()


class _Site(Section):
    cluster: ClusterSettings = ClusterSettings()


def read_config(path: Path, cluster: ClusterSettings | None = None) -> Config:
    """The campaign file, with the site's `[cluster]` settings wherever it has none of its own, or with these."""
    content = _read_toml(path)
    if cluster:
        content["cluster"] = cluster
    elif isinstance(own := content.get("cluster", {}), dict):
        content["cluster"] = site_settings().model_dump(exclude_unset=True) | own
    return validate(Config, content, f"{path}: ")


def site_settings() -> ClusterSettings:
    default = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config"), "osseo", "site.toml").expanduser()
    path = Path(os.environ.get("OSSEO_SITE", default))
    if path == default and not os.access(path, os.F_OK):
        return ClusterSettings()
    return validate(_Site, _read_toml(path), f"{path}: ").cluster


def validate(kind: type[Settings], content: Any, where: str = "") -> Settings:
    """Turn pydantic's report into one line about the first fault. An unknown key goes first: it explains others."""
    try:
        return kind.model_validate(content)
    except InputError as error:
        raise InputError(f"{where}{error}") from None
    except ValidationError as report:
        fault = min(report.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    *parents, last = [
        part
        for part in fault["loc"]
        if isinstance(part, str) and part not in ("int", "str", "float") and "[" not in part
    ] or [""]
    key, given = ".".join([*parents, last]), fault["input"]
    match fault["type"]:
        case "extra_forbidden":
            section = where.endswith(".") * where + ".".join(parents)
            problem = str(unknown(f"key in [{section}]" if parents else "key", last, _keys(kind, parents)))
        case "literal_error":
            choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
            if spelling := names.find(key, given, choices):
                content = deepcopy(content)
                reduce(getitem, fault["loc"][:-1], content)[fault["loc"][-1]] = spelling
                return validate(kind, content, where)
            problem = str(unknown(key, given, choices))
        case "missing":
            problem = f"{key} is missing"
        case "model_type" | "dict_type":
            problem = f"{key} should be a table, [{key}], not {given!r}"
        case _:
            problem = f"{key} {re.sub(r'^(Value error,|Input|List|String) ', '', fault['msg'])}".strip()
            problem += "" if isinstance(given, dict) else f", not {given!r}"
    raise InputError(where * (not where.endswith(".") or problem.startswith(key)) + problem)


def _keys(kind: Any, parents: list[str]) -> list[str]:
    for parent in parents:
        if parent in kind.model_fields:  # or it is a name of the user's own
            annotation = kind.model_fields[parent].annotation
            kind = next(one for one in (annotation, *get_args(annotation)) if hasattr(one, "model_fields"))
    return list(kind.model_fields)


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a campaign file" if path.is_dir() else f"no such file: {path}")
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
