import os
from pathlib import Path

import pytest
from filelock import FileLock
from helpers import JAW, command
from hypothesis import settings

# Many tests call the solver or train in their own process, where no worker limits the libraries' threads. On a busy
# machine those threads wait for each other, which makes such a test up to forty times slower.
os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")})

settings.register_profile("quick", derandomize=True, max_examples=12, deadline=None, database=None)
settings.load_profile("quick")

QUICK_FILES = {
    "tests": "install names",
    "campaign": "format_1 function_models metrics plan schema table_formats table_traps tables typed_values",
    "cluster": "backlog scripts",
    "solver": "convergence mesh_readers mesh_soundness own_meshes patches pinned_results problem properties "
    "verification",
    "surrogate": "gaussian_process papers protocol statistics stored_forest",
}
"""The files that `make quick` runs, by folder."""


def pytest_collection_modifyitems(items):
    """Mark the quick tests, and run them last. The cluster's go first, as others can compute while those wait."""
    for item in items:
        if item.path.stem.removeprefix("test_") in QUICK_FILES[item.path.parent.name].split():
            item.add_marker("quick")
    items.sort(key=lambda item: (bool(item.get_closest_marker("quick")), item.path.parent.name != "cluster"))


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Workers can import the tests' helpers, and the developer's site file is out of the way."""
    os.environ.pop("OSSEO_SITE", None)
    os.environ.update(PYTHONPATH=str(Path(__file__).parent), XDG_CONFIG_HOME=str(tmp_path_factory.mktemp("config")))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def jaw(tmp_path_factory, _environment):
    """A finished All-on-4 campaign of ten coarse geometries: its folder, beside `jaw.toml`. Copy it to change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "jaw"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "stdout").exists():
            (folder / "jaw.toml").write_text(JAW)
            done = command("run", folder / "jaw.toml", "--out", folder / "out")
            assert done.returncode == 0, done.stderr
            (folder / "stdout").write_text(done.stdout)
    return folder / "out"
