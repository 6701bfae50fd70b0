"""A user's own class of model, such as a parametric Gmsh geometry for our solver.

Only child processes import its file. The driver holds a stand-in, which knows what the class declares and checks it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo import names
from osseo.errors import InputError, ModelChanged, OsseoError
from osseo.hashing import short_hash
from osseo.solver.finite_element import BY_LOAD_CASE, FiniteElementModel, Load, Material, Parameters, Support
from osseo.solver.mesh.data import Mesh
from osseo.solver.model import Case, Output, Parameter, Result, Values
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.solver.user.arguments import as_argument, as_numbers
from osseo.solver.user.tracking.native_readers import report_reads
from osseo.solver.user.tracking.source import Source

from .user_code import load
from .variables import Variables

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

CHECKS_VERSION = "2"
"""Results that were stored under fewer checks are measured again from their fields."""
CHECKED_LEVELS = 12

Apart = Callable[..., Any]
"""Calls a function with its arguments in a child process"""


class StandIn(FiniteElementModel):
    """Make it in a child process. `apart` is how it reaches one later, when the driver asks for rejections."""

    surely_scales = False

    def __init__(self, source: Source, apart: Apart) -> None:
        self.source, self.name, self.version, self.home = source, str(source), source.version, source.file.parent
        self.post_version, self._apart = CHECKS_VERSION, apart
        model = _instance(source)
        self.parameters = _declared(model, "parameters", Parameter)
        self.outputs = _declared(model, "outputs", Output)
        self.screening, self.sweep = dict(model.screening), tuple(model.sweep)
        self._rejects = type(model).rejection is not FiniteElementModel.rejection
        if len(scales := self.changing("scale")) > 1:
            raise InputError(f'{source}: only one parameter can have changes="scale", not {" and ".join(scales)}')
        self._model: FiniteElementModel | None = None
        self._after_geometry: Variables | None = None
        self._looked_at: set[str] = set()

    def prepare(self) -> None:
        super().prepare()
        load(self.source)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        from osseo.solver.analysis import Analysis

        code, own = load(self.source), self._for_one_mesh()
        analysis, shape = Analysis(own, mesh, settings), set(self.changing("mesh"))
        for case in cases:
            own._looked_at &= shape
            (own._after_geometry or code.as_imported).restore()
            try:
                result = code.call(case, partial(analysis.result, case))
            except OsseoError as error:
                if case.field_file:
                    case.field_file.unlink(missing_ok=True)
                if isinstance(error, ModelChanged):
                    raise
                own = self._for_one_mesh()
                analysis, result = Analysis(own, mesh, settings), Result(error=str(error))
            if not result.error:
                result.unused = [name for name in case.values if name not in own._looked_at]
            yield result

    def export_deck(self, field_file: Path, deck: Path) -> None:
        try:
            FiniteElementModel.export_deck(self._for_one_mesh(), field_file, deck)
        except (OsseoError, OSError):
            raise
        except Exception as error:
            raise OsseoError(self.explain(error)) from None

    def before_conditions(self, p: Parameters, settings: MeshSettings) -> None:
        """Put the class's variables as they are right after `geometry`, whether or not that has run for this case."""
        if self._after_geometry:
            self._after_geometry.restore()
            self.rejection(p)
        elif type(self._user).mesh is not FiniteElementModel.mesh:
            self.mesh(p, settings)
        else:
            from osseo.solver.mesh.generate import gmsh, session

            self.rejection(p)
            shape = self._view(p, self.changing("mesh"))
            self._user.sizes(shape, settings)
            with session():
                self._user.geometry(gmsh.model, shape, settings)
            self._after_geometry = load(self.source).variables(self._user)

    def rejections(self, designs: Sequence[Values]) -> list[str]:
        """A design on which the user's `rejection` raises is not rejected: its case fails, and says why."""
        return self._apart(self._rejections, designs) if self._rejects else [""] * len(designs)

    def rejection(self, p: Parameters) -> str:
        reason = self._user.rejection(self._view(p))
        if reason and not isinstance(reason, str):
            raise InputError(f"rejection must return its reason as text, or nothing, not {reason!r:.60}")
        return reason or ""

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, dict[str, float]]:
        from osseo.solver.mesh.soundness import check_sound

        model = self._user
        mesh, record = model.mesh(self._view(p, self.changing("mesh")), settings)
        if self._model:
            self._after_geometry = load(self.source).variables(model)
        check_sound(mesh)
        return mesh, record

    def materials(self, p: Parameters) -> Mapping[str, Material]:
        materials = self._user.materials(self._view(p))
        if not (isinstance(materials, Mapping) and all(isinstance(one, Material) for one in materials.values())):
            raise InputError(f"materials must return a dict with a Material for each volume, not {materials!r:.80}")
        return materials

    def supports(self, p: Parameters) -> Sequence[Support]:
        return _listed("supports", self._user.supports(self._view(p)), Support)

    def loads(self, p: Parameters) -> Sequence[Load]:
        loads = _listed("loads", self._user.loads(self._view(p)), Load)
        numbers = sorted({load.case for load in loads})
        if numbers != list(range(1, len(numbers) + 1)) and any("load_case" in one.dimensions for one in self.outputs):
            raise InputError(f"load cases are stored by their numbers, which must run from 1 without a gap: {numbers}")
        return loads

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        values = self._user.measure(self._view(p), solution)
        if not (self.outputs and isinstance(values, dict)):
            return as_numbers(values)
        sizes = {
            one.name.removesuffix(BY_LOAD_CASE): [size for name, size in one.dimensions.items() if name != "load_case"]
            for one in self.outputs
        } | {one.name: list(one.dimensions.values()) for one in self.outputs}
        values = names.lookup_keys("output that measure returns", values, sizes)
        for name, value in values.items():
            if (
                np.iscomplexobj(value)
                or np.ndim(value) != len(sizes[name])
                or np.greater(np.shape(value), sizes[name]).any()
            ):
                wanted = f"at most {' × '.join(map(str, sizes[name]))} numbers" if sizes[name] else "one number"
                raise InputError(f"the output {name} is declared as {wanted}, but measure returns {value!r:.60}")
        return values

    def explain(self, error: Exception) -> str:
        return load(self.source).explain(error)

    def own_files(self) -> list[Path]:
        return self.source.files()

    def files_read(self) -> Mapping[str, str]:
        return load(self.source).watch.files_read

    def vouch_for(self, files_read: Mapping[str, str]) -> bool:
        return load(self.source).watch.vouch_for(files_read)

    def with_solved_levels(self) -> "StandIn":
        """The same model with its `scale` as an ordinary load, so that each level is a case."""
        model = copy(self)
        model.parameters = [replace(one, changes="load") if one.name == self.scale else one for one in self.parameters]
        del model.scale
        return model

    def checking_at(self, levels: np.ndarray) -> None:
        """Have the outputs that could vanish at both limits of the load checked at some of its levels too."""
        chosen = np.sort(levels)[np.linspace(0, len(levels) - 1, min(len(levels), CHECKED_LEVELS)).round().astype(int)]
        self.trial_loads = chosen.tolist()
        if any(output.load_power == 0 for output in self.outputs):
            self.post_version = short_hash([CHECKS_VERSION, self.trial_loads])

    def _for_one_mesh(self) -> "StandIn":
        """A copy with a new instance of the class, so that nothing in it comes from another mesh."""
        report_reads("gmsh")
        own = copy(self)
        own._model, own._after_geometry, own._looked_at = _instance(self.source), None, set()
        return own

    @property
    def _user(self) -> FiniteElementModel:
        return self._model or _instance(self.source)

    def _view(self, p: Parameters, visible: Sequence[str] | None = None) -> "_View":
        declared = {one.name: one for one in self.parameters}
        values = {name: as_argument(declared[name], value) for name, value in p.items()}
        for name in values:
            if declared[name].whole:
                values[name] = int(values[name])
        return _View(values, declared, list(declared) if visible is None else visible, self._looked_at)

    def _rejections(self, designs: Sequence[Values]) -> list[str]:
        reasons = []
        for p in designs:
            try:
                reasons.append(self.rejection({**self.defaults, **p}))
            except Exception:
                reasons.append("")
        return reasons


class _View(Mapping[str, Any]):
    """A case's parameters as the user's methods see them. It notes which of them they look at."""

    def __init__(
        self, values: Parameters, declared: Mapping[str, Parameter], visible: Sequence[str], looked_at: set[str]
    ) -> None:
        self._values, self._declared, self._visible, self._looked_at = values, declared, visible, looked_at

    def __getitem__(self, name: str) -> Any:
        name = names.lookup("parameter", name, self._declared)
        if name not in self._visible:
            raise InputError(
                f'{name} is declared with changes="{self._declared[name].changes}", so cases that differ in it share '
                'a mesh, and geometry and sizes cannot see it: declare it with changes="mesh"'
            )
        self._looked_at.add(name)
        return self._values[name]

    def __contains__(self, name: Any) -> bool:
        return names.find("parameter", name, self._declared) is not None and super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._values if name in self._visible)

    def __len__(self) -> int:
        return len(list(iter(self)))


def _instance(source: Source) -> FiniteElementModel:
    try:
        code = load(source)
    except ModelChanged:
        raise
    except OsseoError as error:
        raise InputError(str(error)) from None
    if not (isinstance(code.object, type) and issubclass(code.object, FiniteElementModel)):
        raise InputError(f"{source} must be a function, or a subclass of osseo.modelling.FiniteElementModel")
    for method in ("run", "worst"):
        if getattr(code.object, method) is not getattr(FiniteElementModel, method):
            raise InputError(f"{source} defines {method}, a name that Osseo's solver keeps for itself")
    code.as_imported.restore()
    try:
        model = code.object()
        model.name, _ = str(source), model.parameters
    except Exception as error:
        raise InputError(f"{source}: {code.explain(error)}") from None
    return model


def _declared(model: FiniteElementModel, member: str, kind: type) -> list[Any]:
    declared = _listed(f"{model.name}: {member}", getattr(model, member), kind)
    own = [one.name for one in declared]
    if twice := [name for name in own if own.count(name) > 1]:
        raise InputError(f"{model.name}: {member} has {twice[0]} twice")
    return declared


def _listed(what: str, items: Any, kind: type) -> list[Any]:
    """One item stands for a list of it, as when the comma of a tuple is forgotten."""
    listed = list(items) if isinstance(items, Sequence | Iterator) else [items]
    if not all(isinstance(one, kind) for one in listed):
        raise InputError(f"{what} must be a list of {kind.__name__}, not {items!r:.80}")
    return listed
