#!/bin/sh
# Install every dependency at exactly its lower bound in pyproject.toml, and run tests that use each of them.
# The first argument is a Python 3.11. Further arguments go to pytest in place of the usual choice of tests.
set -eu
python=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$python" -m venv "$scratch/venv"
bin=$scratch/venv/bin
cd "$(dirname "$0")/.."

# uv's own `--resolution lowest-direct` would pass over a bound that cannot be installed, without a word.
"$bin/python" - >"$scratch/pins.txt" <<'PYTHON'
import sys
import tomllib
from pathlib import Path

if sys.version_info[:2] != (3, 11):
    sys.exit("The oldest libraries need Python 3.11: make test-lowest PYTHON=python3.11")
pyproject = tomllib.loads(Path("pyproject.toml").read_text())
project = pyproject["project"]
for line in pyproject["build-system"]["requires"] + project["dependencies"] + project["optional-dependencies"]["dashboard"]:
    if ">=" not in line:
        sys.exit(f"{line} has no lower bound in pyproject.toml")
    print(line.replace(">=", "==", 1))
PYTHON

# uv installs in seconds what takes pip minutes.
"$bin/python" -m pip install --quiet uv
"$bin/uv" pip install --quiet --no-cache --no-python-downloads --python "$bin/python" \
    --constraints "$scratch/pins.txt" --build-constraints "$scratch/pins.txt" --editable ".[test,dashboard]"
sh scripts/gmsh-libraries.sh "$bin/python"

if [ $# = 0 ]; then
    set -- \
        tests/campaign/test_jaw_campaign.py \
        tests/campaign/test_format_1.py \
        tests/campaign/test_plan.py \
        tests/campaign/test_report.py::test_a_campaigns_page_opens_with_the_answer \
        tests/campaign/test_report.py::test_the_listed_campaign_file_repeats_the_run \
        tests/campaign/test_table_formats.py \
        tests/campaign/test_table_round_trip.py \
        tests/campaign/test_table_traps.py \
        tests/campaign/test_tables.py \
        tests/campaign/test_typed_values.py \
        tests/cluster/test_pool.py::test_ports_are_private_and_keys_are_removed \
        tests/cluster/test_scripts.py \
        tests/solver/test_mesh_soundness.py \
        tests/solver/test_pinned_results.py \
        tests/solver/test_verification.py \
        tests/surrogate/test_attribution.py \
        tests/surrogate/test_protocol.py \
        tests/surrogate/test_statistics.py \
        tests/test_install.py
fi

# Another numba would throw away the kernels that are cached beside the source, and another NumPy would reuse them.
export NUMBA_CACHE_DIR="$scratch/numba"
# Old libraries call what their own, newest, dependencies have since deprecated.
"$bin/python" -m pytest --numprocesses 2 --dist loadfile -p no:cacheprovider -W ignore::DeprecationWarning "$@"
