"""The files that a user's program is given: which they are, and how they get into a case's folder."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from osseo.errors import InputError, OsseoError
from osseo.hashing import files_in
from osseo.solver.user.tracking.scripts import script_modules
from osseo.text import read_text

from .output import LOG


class InputFiles:
    """The templates of a program, the files that its command names, and those that `depends` lists.

    A file that the command names is copied to each case's folder if it lies in `home`, together with the modules there
    that it imports. One that lies elsewhere is used in place. All that `depends` lists is copied.
    """

    def __init__(
        self,
        home: Path,
        command: Sequence[str],
        templates: Sequence[str],
        depends: Sequence[str],
        output_files: Collection[Path],
    ) -> None:
        """Find the files. `home` is the campaign file's folder, from which the given paths start.

        `output_files` are the files in a case's folder that outputs are read from. A file of such a name in `home` is
        a leftover from a manual run, and is never copied.
        """
        self._home = home
        self._output_files = output_files
        self.template_files = [home / Path(name).expanduser() for name in templates]
        self.templates = self._read_templates(dict(zip(templates, self.template_files, strict=True)), command)
        """The text of each template, by its path in a case's folder."""

        named = {word: home / word for word in command if self._names_input(word)}
        modules = [module for path in named.values() for module in script_modules(path)]
        used = [*named.values(), *modules]
        depended_on = [home / Path(name).expanduser() for name in depends]
        self.declared = list(dict.fromkeys([*used, *depended_on]))
        """All these files and folders but the templates. The model's version covers their content."""
        self.absolute_words = {word: str(path) for word, path in named.items() if not self._is_in_home(path)}
        """For each word of the command that names a file outside `home`, a path that leads there from any folder."""

        self._copied = list(dict.fromkeys([*filter(self._is_in_home, used), *depended_on]))
        self._copied_only_because_named = [
            path
            for path in filter(self._is_in_home, named.values())
            if path not in depended_on and str(path.relative_to(home)) not in self.templates
        ]

    def put_in(self, folder: Path, filled_templates: Mapping[str, str]) -> None:
        """Copy the files to a case's folder, and write the filled templates there."""
        for path in self._copied:
            self._copy(path, folder)
        for name, text in filled_templates.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")

    def replaced_in_home(self) -> set[str]:
        """Return the paths in `home` whose names stand, in a case's folder, for an output or a filled template."""
        names = [*self._output_files, *map(Path, self.templates)]
        return {str(self._home / name) for name in names}

    def refuse_leftovers(self, folder: Path, program: str) -> None:
        """Raise if the program has written a file that was copied to its folder only because the command names it.

        That file is a leftover output. A case in which the program failed to write it would use the copy.
        """
        for path in self._copied_only_because_named:
            copy = folder / path.relative_to(self._home)
            if copy.is_file() and copy.stat().st_mtime_ns != path.stat().st_mtime_ns:
                raise OsseoError(
                    f"{program} writes {path.name}, which was copied from beside the campaign: remove that leftover, "
                    "or list it in depends if it is an input"
                )

    def _read_templates(self, path_of_name: Mapping[str, Path], command: Sequence[str]) -> dict[str, str]:
        """Return each template's text under its plain name, and if it lies in `home` also under its path from there."""
        texts: dict[str, str] = {}
        for name, path in path_of_name.items():
            if not path.is_file():
                raise InputError(f"no such file: {path}")
            if path.name in texts or path.name == LOG:
                raise InputError(f"a case's folder can hold only one {path.name}: rename the template {name}")
            texts[path.name] = read_text(path)
            if self._is_in_home(path):
                texts[str(path.relative_to(self._home))] = texts[path.name]
            elif name in command:
                raise InputError(f"the template {name} is filled in as {path.name}: use that name in the command")
        return texts

    def _names_input(self, word: str) -> bool:
        """Return whether a word of the command names an existing file that is neither a template nor an output."""
        if word in self.templates or Path(word) in self._output_files:
            return False
        return os.path.isfile(self._home / word)  # noqa: PTH113  (unlike a Path, it takes any text, however long)

    def _is_in_home(self, path: Path) -> bool:
        return path.is_relative_to(self._home) and ".." not in path.parts

    def _copy(self, path: Path, folder: Path) -> None:
        """Copy a file or folder to a case's folder: under its path from `home`, or from elsewhere under its name."""
        destination = path.relative_to(self._home) if self._is_in_home(path) else Path(path.name)
        if path.is_dir():
            (folder / destination).mkdir(parents=True, exist_ok=True)
        for file in files_in(path):
            name = destination / file.relative_to(path)
            if name not in self._output_files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, folder / name)  # this keeps the file's time, which `refuse_leftovers` compares
