# conda env create -f environment.yml
# Gmsh comes from conda-forge with its own system libraries, so this needs no root.
name: osseo
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - python-gmsh>=4.13
  - pip
  - pip:
      - --editable .
