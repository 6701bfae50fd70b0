#!/bin/sh
# Build the wheel, and run a campaign from it outside the checkout, beside a user's own solver.py and campaign.py.
# The argument is a Python that has Osseo's dependencies.
set -eu
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git clone --quiet "$(dirname "$0")/.." "$scratch/clone"
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$scratch/clone"
"$python" -m pip install --quiet --no-deps --no-warn-conflicts --target "$scratch/site" "$scratch"/osseo-*.whl
rm -rf "$scratch/clone"
mkdir "$scratch/study"
cd "$scratch/study"
echo 'raise SystemExit("the wrong module")' | tee solver.py >campaign.py

export PYTHONPATH="$scratch/site"
"$python" -c 'import osseo.solver, sys; sys.exit(not osseo.solver.__file__.startswith(sys.argv[1]))' "$scratch/site"
"$python" -m osseo init own-mesh
printf '[mesh]\ncheck_cases = 0\n[surrogate]\nmodels = ["gaussian-process"]\nrepeats = 1\n' >>own-mesh.toml
"$python" -m osseo run own-mesh.toml
test -s runs/own-mesh/report.html
