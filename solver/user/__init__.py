"""Users' own functions, classes, meshes and programs, as models.

Each kind of model has a package: `python/` for a function or class, `program/` for a command, and `mesh_file/` for a
mesh. The first two share `arguments.py`, which translates values in both directions, and `tracking/`, which finds the
files that the user's code reads.
"""
