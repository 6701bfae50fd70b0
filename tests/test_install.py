"""What is declared for an install, and what a user is told where it cannot work.

scripts/check-wheel.sh checks the wheels themselves, and scripts/check-lowest.sh the lower bounds.
"""

import ast
import errno
import runpy
import shutil
import socket
import subprocess
import sys
import tomllib
import urllib.request
from importlib.metadata import packages_distributions
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import COMMAND
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from osseo.cluster.connect import open_pool
from osseo.cluster.settings import ClusterSettings

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DEPENDENCIES = [Requirement(line) for line in PROJECT["dependencies"]]
PACKAGES = sorted(init.parent.name for init in ROOT.glob("*/__init__.py") if init.parent.name != "osseo")
NEEDED_BY_OTHER_LIBRARIES = {"cryptography"}
"""Dependencies that Osseo never imports. pyproject.toml gives the reason for each."""


def imported_modules(path):
    """Yield the top-level module of every absolute import in a file, including those inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def imported_libraries():
    """For each third-party module that Osseo imports, the names of the distributions that provide it."""
    files = [path for folder in ["osseo", *PACKAGES] for path in (ROOT / folder).rglob("*.py")]
    modules = {module for path in files for module in imported_modules(path)} - {"osseo", *sys.stdlib_module_names}
    assert {"numpy", "bs4", "xgboost"} <= modules
    providers = packages_distributions()
    return {module: set(map(canonicalize_name, providers.get(module, [module]))) for module in modules}


def test_every_import_is_a_declared_dependency(imported_libraries):
    declared = {canonicalize_name(requirement.name) for requirement in DEPENDENCIES}
    assert [module for module, providers in imported_libraries.items() if declared.isdisjoint(providers)] == []


def test_every_declared_dependency_is_imported(imported_libraries):
    on_this_platform = {
        canonicalize_name(requirement.name)
        for requirement in DEPENDENCIES
        if requirement.marker is None or requirement.marker.evaluate()
    }
    assert on_this_platform.difference(*imported_libraries.values()) == NEEDED_BY_OTHER_LIBRARIES


def test_the_dashboard_extra_serves_the_dashboard(tmp_path):
    pytest.importorskip("bokeh", reason="make test-lowest installs the dashboard extra")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        open_pool(ClusterSettings(workers=1, dashboard=port), tmp_path),
        direct.open(f"http://127.0.0.1:{port}/status", timeout=60) as page,
    ):
        assert b"embed_items" in page.read()


def on_windows(code, *arguments):
    """Run Python that believes it is on Windows."""
    pretend = "import runpy, sys; sys.platform = 'win32'; "
    return subprocess.run([sys.executable, "-c", pretend + code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["osseo", "osseo.exe"])
def test_on_windows_the_command_says_to_use_wsl(name, tmp_path):
    command = shutil.copy(COMMAND, tmp_path / name)
    done = on_windows("runpy.run_path(sys.argv[1], run_name='__main__')", command)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "Use WSL" in line


def test_on_windows_python_m_says_to_use_wsl(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.platform = 'win32'")
    command = [sys.executable, "-m", "osseo", "--help"]
    done = subprocess.run(command, env={"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "Use WSL" in line


def test_on_windows_the_import_is_an_import_error_that_says_to_use_wsl():
    last_line = on_windows("import osseo").stderr.splitlines()[-1]
    assert last_line.startswith("ImportError") and "Use WSL" in last_line


@pytest.fixture
def unlinked(tmp_path):
    """A checkout with a text file in place of each link."""
    shutil.copy(ROOT / "setup.py", tmp_path)
    (tmp_path / "osseo").mkdir()
    for name in PACKAGES:
        (tmp_path / name).mkdir()
        (tmp_path / "osseo" / name).write_text(f"../{name}")
    return tmp_path


@pytest.fixture
def prepare_build(unlinked, monkeypatch):
    """Return a function that runs setup.py up to the build, whose setuptools only pip's environment has."""
    monkeypatch.setitem(sys.modules, "setuptools", Mock())
    return lambda: runpy.run_path(str(unlinked / "setup.py"))


def test_on_windows_the_install_says_to_use_wsl(prepare_build, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="Use WSL"):
        patch.setattr(sys, "platform", "win32")
        prepare_build()


def test_a_build_restores_the_link_to_every_package(unlinked, prepare_build):
    (unlinked / "osseo/jobs").unlink()
    prepare_build()
    links = {link.name: link.readlink() for link in (unlinked / "osseo").iterdir()}
    assert links == {name: Path("..", name) for name in PACKAGES}


def test_a_disk_without_links_stops_the_build(unlinked, prepare_build, monkeypatch):
    monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=OSError(errno.EPERM, "Operation not permitted")))
    with pytest.raises(SystemExit, match=r"not permitted.*a disk that allows links"):
        prepare_build()
    assert (unlinked / "osseo/campaign").read_text() == "../campaign"


def test_a_missing_package_stops_the_build(unlinked, prepare_build):
    (unlinked / "solver").rmdir()
    with pytest.raises(SystemExit, match="lacks the folder solver/"):
        prepare_build()
