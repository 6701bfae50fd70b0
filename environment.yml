# conda env create -f environment.yml
# Gmsh comes from conda-forge with its own system libraries, so this needs no root.
# pip installs the rest, within the bounds of pyproject.toml.
name: osseo
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - python-gmsh>=4.15.2  # pip does not see older builds, and installs Gmsh's wheel over them
  - pip
  - pip:
      - --editable .
