"""Finding inputs in a user's Python modules: the modules themselves, and whatever their source code names."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from osseo.hashing import files_in
from osseo.libraries import LIBRARIES

from .native_readers import report_reads
from .syntax import environment_variables, files_tested_for_existence, imported_packages, literal_texts
from .watch import Watch


class UserModules:
    """The user's modules in this process, and the files that their code is presumed to read."""

    def __init__(self, watch: Watch, modules: Sequence[Path], depends: Sequence[Path]) -> None:
        """`modules` are those that are known before the import. `depends` are the other declared inputs."""
        self.files: set[str] = set()
        """The source files of the user's modules."""
        self.presumed_inputs = {str(file) for path in (*modules, *depends) for file in files_in(path)}
        """The files that any case may have read unseen, through a compiled library."""
        self._watch = watch
        self._texts_checked: set[str] = set()
        self._tracked_packages: set[str] = set()
        """The packages that the user's modules import, except the standard library and Osseo's own libraries."""
        self._module_count = 0
        for module in modules:
            self._scan(module)

    def imported(self) -> dict[str, ModuleType]:
        """Return the user's modules that are in `sys.modules`, by name."""
        return {name: module for name, module in _all_modules().items() if _file_of(module) in self.files}

    def presume_read(self, text: str) -> None:
        """If a text is the path of a file, from the model's folder, presume that the file is an input."""
        if text in self._texts_checked:
            return
        self._texts_checked.add(text)
        path = os.path.normpath(self._watch.home / text)
        if os.path.isfile(path) and self._watch.is_input(path):  # noqa: PTH113  (unlike a Path, it takes any text)
            self.presumed_inputs.add(path)

    def note_new_imports(self) -> None:
        """Note as inputs the user's modules, wherever they lie, and the installed packages that those import."""
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        file_of_module = {name: _file_of(module) for name, module in _all_modules().items()}
        for path in file_of_module.values():
            if path and self._watch.is_input(path) and Path(path).is_file():
                self._watch.note_file(path)
                if path not in self.files and path.endswith(".py"):
                    self._scan(Path(path))
        # This is a second pass because the scans above may have added packages.
        for name, path in file_of_module.items():
            if path and name.partition(".")[0] in self._tracked_packages:
                self._watch.note_file(path)

    def _scan(self, module: Path) -> None:
        """Take in one of the user's modules, with the packages, files and environment variables that it names."""
        self.files.add(str(module))
        packages = imported_packages(module)
        self._tracked_packages |= packages - sys.stdlib_module_names - set(LIBRARIES.values())
        for text in literal_texts(module):
            self.presume_read(text)
        for name in files_tested_for_existence(module):  # the absence of such a file is an input too
            self.presumed_inputs.add(os.path.normpath(self._watch.home / name))
        for name in environment_variables(module):
            self._watch.note_variable(name)
        for package in packages:
            report_reads(package)


def _all_modules() -> dict[str, ModuleType]:
    """Return the real modules in `sys.modules`, where some libraries also put other objects."""
    return {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}


def _file_of(module: ModuleType) -> str | None:
    """Return a module's file. Asking for the attribute could make a lazy module load itself."""
    return vars(module).get("__file__")
