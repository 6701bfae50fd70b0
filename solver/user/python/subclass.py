"""A user's own class of model, such as a parametric Gmsh geometry for our solver.

Only child processes import its file. The driver holds a `StandIn`, which knows what the class declares. In a worker,
the stand-in calls the class's methods and checks what they return.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from osseo import names
from osseo.errors import InputError, ModelChanged, OsseoError
from osseo.hashing import short_hash
from osseo.solver.finite_element import FiniteElementModel
from osseo.solver.load_cases import BY_LOAD_CASE, LOAD_CASE
from osseo.solver.mesh.data import Mesh, MeshRecord
from osseo.solver.model import Case, Measured, Output, Parameter, Parameters, Result, Values
from osseo.solver.problem import Load, Material, Problem, Support
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.solver.user.arguments import as_argument, as_numbers
from osseo.solver.user.tracking.native_readers import report_reads
from osseo.solver.user.tracking.source import Source

from .user_code import load
from .variables import Variables

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

CHECKS_VERSION = "3"
"""The `post_version` of users' classes. Raising it has results that passed fewer checks measured again."""
CHECKED_LEVELS = 12
"""The most load levels that the check of scaling takes in, besides the limits."""

Item = TypeVar("Item")
Declaration = TypeVar("Declaration", Parameter, Output)


class StandIn(FiniteElementModel):
    """The model that stands for a user's class. It must be made in a child process, and can then be pickled.

    Args:
        source: The user's file, and the name of the class in it.
        call_in_child: Calls a function with its arguments in a child process. The driver gets rejections through it.
    """

    needs_scaling_check = True

    def __init__(self, source: Source, call_in_child: Callable[..., Any]) -> None:
        self.source = source
        self.name = str(source)
        self.version = source.version
        self.post_version = CHECKS_VERSION
        self.home = source.file.parent
        model = _new_instance(source)
        self.parameters = _declarations(model, "parameters", Parameter)
        self.outputs = _declarations(model, "outputs", Output)
        self.screening = dict(model.screening)
        self.sweep = tuple(model.sweep)
        multipliers = self.changing("scale")
        if len(multipliers) > 1:
            raise InputError(f'{source}: only one parameter can have changes="scale", not {" and ".join(multipliers)}')
        self._call_in_child = call_in_child
        self._defines_rejection = type(model).rejection is not FiniteElementModel.rejection

        # Only the copies that `_for_one_mesh` makes keep an instance of the class.
        self._instance: FiniteElementModel | None = None
        self._after_geometry: Variables | None = None
        self._parameters_read: set[str] = set()

    def prepare(self) -> None:
        super().prepare()
        load(self.source)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Yield one result for each case. Each starts from the variables as they were right after `geometry`."""
        from osseo.solver.analysis import Analysis

        code = load(self.source)
        model = self._for_one_mesh()
        analysis = Analysis(model, mesh, settings)
        for case in cases:
            model._parameters_read &= set(self.changing("mesh"))  # what the shared geometry read counts for every case
            (model._after_geometry or code.as_imported).restore()
            try:
                result = code.call(case, partial(analysis.result, case))
            except OsseoError as error:
                # The code did something that makes its result untrustworthy, so nothing of this case is kept.
                if case.field_file:
                    case.field_file.unlink(missing_ok=True)
                if isinstance(error, ModelChanged):
                    raise
                result = Result(error=str(error))
                model = self._for_one_mesh()
                analysis = Analysis(model, mesh, settings)
            if not result.error:
                result.unused = [name for name in case.values if name not in model._parameters_read]
            yield result

    def export_deck(self, field_file: Path, deck: Path) -> None:
        try:
            FiniteElementModel.export_deck(self._for_one_mesh(), field_file, deck)
        except (OsseoError, OSError):
            raise
        except Exception as error:
            raise OsseoError(self.explain(error)) from None

    def problem(self, p: Parameters, settings: MeshSettings) -> Problem:
        """Return the class's problem, with its variables as they are right after `geometry`.

        A class may keep values on `self` in `rejection` or `geometry`. If the mesh came from a field file, those have
        not run yet, so they run now.
        """
        if self._after_geometry:
            self._after_geometry.restore()
            self.rejection(p)
        elif type(self._user).mesh is not FiniteElementModel.mesh:
            self.mesh(p, settings)
        else:
            self._run_geometry_without_meshing(p, settings)
        return super().problem(p, settings)

    def rejections(self, designs: Sequence[Values]) -> list[str]:
        """Return each design's rejection. If the class raises for one, it has none: its case fails and says why."""
        if not self._defines_rejection:
            return ["" for _ in designs]
        return self._call_in_child(self._rejections_here, designs)

    def rejection(self, p: Parameters) -> str:
        reason = self._user.rejection(self._view(p))
        if reason and not isinstance(reason, str):
            raise InputError(f"rejection must return its reason as text, or nothing, not {reason!r:.60}")
        return reason or ""

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, MeshRecord]:
        from osseo.solver.mesh.soundness import check_sound

        model = self._user
        mesh, record = model.mesh(self._view(p, self.changing("mesh")), settings)
        if self._instance:
            self._after_geometry = load(self.source).variables(model)
        check_sound(mesh)
        return mesh, record

    def materials(self, p: Parameters) -> Mapping[str, Material]:
        materials = self._user.materials(self._view(p))
        if not isinstance(materials, Mapping) or not all(isinstance(item, Material) for item in materials.values()):
            raise InputError(f"materials must return a dict with a Material for each volume, not {materials!r:.80}")
        return materials

    def supports(self, p: Parameters) -> Sequence[Support]:
        return _as_list("supports", self._user.supports(self._view(p)), Support)

    def loads(self, p: Parameters) -> Sequence[Load]:
        loads = _as_list("loads", self._user.loads(self._view(p)), Load)
        numbers = sorted({load.case for load in loads})
        has_gap = numbers != list(range(1, len(numbers) + 1))
        if has_gap and any(LOAD_CASE in output.dimensions for output in self.outputs):
            raise InputError(f"load cases are stored by their numbers, which must run from 1 without a gap: {numbers}")
        return loads

    def measure(self, p: Parameters, solution: "Solution") -> Measured:
        """Return what the class measures. Raise unless each value is a declared output, in its declared shape."""
        values = self._user.measure(self._view(p), solution)
        if not (self.outputs and isinstance(values, dict)):
            return as_numbers(values)
        shapes = _largest_shapes(self.outputs)
        values = names.lookup_keys("output that measure returns", values, shapes)
        for name, value in values.items():
            shape = shapes[name]
            if np.iscomplexobj(value) or np.ndim(value) != len(shape) or np.greater(np.shape(value), shape).any():
                wanted = f"at most {' × '.join(map(str, shape))} numbers" if shape else "one number"
                raise InputError(f"the output {name} is declared as {wanted}, but measure returns {value!r:.60}")
        return values

    def explain(self, error: Exception) -> str:
        return load(self.source).explain(error)

    def user_files(self) -> list[Path]:
        return self.source.files()

    def files_read(self) -> Mapping[str, str]:
        return load(self.source).watch.files_read

    def accept_if_unchanged(self, files_read: Mapping[str, str]) -> bool:
        return load(self.source).watch.accept_if_unchanged(files_read)

    def with_solved_levels(self) -> "StandIn":
        """Return the same model with its `scale_parameter` as an ordinary load, so that each level is a case."""
        model = copy(self)
        model.parameters = [
            replace(parameter, changes="load") if parameter.name == self.scale_parameter else parameter
            for parameter in self.parameters
        ]
        del model.scale_parameter  # the cached value
        return model

    def check_scaling_at(self, levels: np.ndarray) -> None:
        """Have the outputs that could vanish at both limits of the load checked at some of its levels too."""
        evenly_spaced = np.linspace(0, len(levels) - 1, min(len(levels), CHECKED_LEVELS)).round().astype(int)
        self.trial_loads = np.sort(levels)[evenly_spaced].tolist()
        if any(output.load_power == 0 for output in self.outputs):
            self.post_version = short_hash([CHECKS_VERSION, self.trial_loads])

    def _for_one_mesh(self) -> "StandIn":
        """Return a copy with a new instance of the class, so that nothing in it comes from another mesh."""
        report_reads("gmsh")
        model = copy(self)
        model._instance = _new_instance(self.source)
        model._after_geometry = None
        model._parameters_read = set()
        return model

    @property
    def _user(self) -> FiniteElementModel:
        """The instance of the user's class: the one that is kept for this mesh, or else a new one."""
        return self._instance or _new_instance(self.source)

    def _run_geometry_without_meshing(self, p: Parameters, settings: MeshSettings) -> None:
        from osseo.solver.mesh.generate import session
        from osseo.solver.mesh.gmsh_library import gmsh

        self.rejection(p)
        view = self._view(p, self.changing("mesh"))
        self._user.sizes(view, settings)
        with session():
            self._user.geometry(gmsh.model, view, settings)
        self._after_geometry = load(self.source).variables(self._user)

    def _view(self, p: Parameters, visible: Sequence[str] | None = None) -> "_ParameterView":
        """Return the `p` that the user's methods get. By default all parameters are visible in it."""
        declared = {parameter.name: parameter for parameter in self.parameters}
        values = {}
        for name, value in p.items():
            argument = as_argument(declared[name], value)
            values[name] = int(argument) if declared[name].whole else argument
        return _ParameterView(values, declared, list(declared) if visible is None else visible, self._parameters_read)

    def _rejections_here(self, designs: Sequence[Values]) -> list[str]:
        reasons = []
        for design in designs:
            try:
                reasons.append(self.rejection({**self.defaults, **design}))
            except Exception:
                reasons.append("")
        return reasons


class _ParameterView(Mapping[str, Any]):
    """A case's parameters as the user's methods see them. It adds each name that they look up to `read`."""

    def __init__(
        self, values: Parameters, declared: Mapping[str, Parameter], visible: Sequence[str], read: set[str]
    ) -> None:
        self._values = values
        self._declared = declared
        self._visible = visible
        self._read = read

    def __getitem__(self, name: str) -> Any:
        name = names.lookup("parameter", name, self._declared)
        if name not in self._visible:
            raise InputError(
                f'{name} is declared with changes="{self._declared[name].changes}", so cases that differ in it share '
                'a mesh, and geometry and sizes cannot see it: declare it with changes="mesh"'
            )
        self._read.add(name)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return names.find("parameter", name, self._declared) is not None and super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._values if name in self._visible)

    def __len__(self) -> int:
        return len(list(iter(self)))


def _new_instance(source: Source) -> FiniteElementModel:
    """Return a new instance of the user's class, with its module's variables as they were after the import."""
    try:
        code = load(source)
    except ModelChanged:
        raise
    except OsseoError as error:
        raise InputError(str(error)) from None
    if not (isinstance(code.definition, type) and issubclass(code.definition, FiniteElementModel)):
        raise InputError(f"{source} must be a function, or a subclass of osseo.modelling.FiniteElementModel")
    for method in ("run", "worst"):
        if getattr(code.definition, method) is not getattr(FiniteElementModel, method):
            raise InputError(f"{source} defines {method}, a name that Osseo's solver keeps for itself")
    code.as_imported.restore()
    try:
        model = code.definition()
        model.name = str(source)
        _ = model.parameters  # raises if the class declares none
    except Exception as error:
        raise InputError(f"{source}: {code.explain(error)}") from None
    return model


def _declarations(model: FiniteElementModel, member: str, kind: type[Declaration]) -> list[Declaration]:
    """Return a model's parameters or outputs. Raise if one is of the wrong type, or if two have the same name."""
    declarations = _as_list(f"{model.name}: {member}", getattr(model, member), kind)
    counts = Counter(declaration.name for declaration in declarations)
    repeated = [name for name, count in counts.items() if count > 1]
    if repeated:
        raise InputError(f"{model.name}: {member} has {repeated[0]} twice")
    return declarations


def _as_list(what: str, items: object, kind: type[Item]) -> list[Item]:
    """Return the items, which must be of that kind. A single item counts as a list, as when a comma is forgotten."""
    listed: list[Any] = list(items) if isinstance(items, Sequence | Iterator) else [items]
    if not all(isinstance(item, kind) for item in listed):
        raise InputError(f"{what} must be a list of {kind.__name__}, not {items!r:.80}")
    return listed


def _largest_shapes(outputs: Sequence[Output]) -> dict[str, list[int]]:
    """Return the largest shape that `measure` may return under each name.

    `NAME_by_load_case` allows `NAME` to be returned even if that is not declared itself.
    """
    shapes = {}
    for output in outputs:
        in_one_load_case = [size for dimension, size in output.dimensions.items() if dimension != LOAD_CASE]
        shapes[output.name.removesuffix(BY_LOAD_CASE)] = in_one_load_case
    return shapes | {output.name: list(output.dimensions.values()) for output in outputs}
