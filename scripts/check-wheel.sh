#!/bin/sh
# Build the wheel, and run a campaign from it outside the checkout, beside a user's own solver.py and campaign.py.
# A checkout without symbolic links and an sdist must give the same wheel.
# The argument is a Python that has Osseo's dependencies.
set -eu
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$python" -m pip install --quiet --no-warn-conflicts --target tools build setuptools

# Run a build, and show its output only if it fails.
build() {
    if ! PYTHONPATH="$scratch/tools" "$python" -m build --no-isolation "$@" >build.log 2>&1; then
        cat build.log >&2
        exit 1
    fi
}

git clone --quiet "$root" linked
git clone --quiet --config core.symlinks=false "$root" unlinked
git clone --quiet --config core.symlinks=false "$root" through-sdist
build --wheel linked
build --wheel unlinked
build through-sdist # makes an sdist, and then the wheel from that

# Each wheel holds every file that git has in osseo/ and in the folders that it links to.
(cd linked && git ls-files osseo | xargs sh -c 'find -L "$@" -type f ! -name "*.pyc"' sh | sort) >expected
for source in linked unlinked through-sdist; do
    "$python" -m zipfile --extract "$source"/dist/osseo-*.whl "$source/unpacked"
    if ! (cd "$source/unpacked" && find osseo -type f | sort) | diff expected -; then
        echo "The $source wheel differs." >&2
        exit 1
    fi
done

"$python" -m pip install --quiet --no-deps --no-warn-conflicts --target site unlinked/dist/osseo-*.whl
rm -rf linked unlinked through-sdist

# An editable install from a checkout without symbolic links must find the packages too.
git clone --quiet --config core.symlinks=false "$root" editable
"$python" -m venv --without-pip empty
"$python" -m pip --python empty/bin/python install --quiet --no-deps --editable editable
empty/bin/python -c 'import osseo.campaign, osseo.jobs'

# A user's files that are named like Osseo's packages must never be imported in their place.
mkdir study
cd study
echo 'raise SystemExit("the wrong module")' | tee solver.py >campaign.py

export PYTHONPATH="$scratch/site"
"$python" -c 'import osseo.solver, sys; sys.exit(not osseo.solver.__file__.startswith(sys.argv[1]))' "$scratch/site"
"$python" -m osseo init own-mesh
printf '[mesh]\ncheck_cases = 0\n[surrogate]\nmodels = ["gaussian-process"]\nrepeats = 1\n' >>own-mesh.toml
"$python" -m osseo run own-mesh.toml
test -s runs/own-mesh/report.html
