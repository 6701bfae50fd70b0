"""Solving one case: from its parameters to a mesh, a solution and outputs.

`model.py` says what every model declares. A finite-element model (`finite_element.py`) states each case as a `Problem`
(`problem.py`), which `analysis.py` solves with the folders `mesh`, `fem` and `linear`. The built-in models are in
`models`, and the adapters for users' own code, meshes and programs are in `user`.
"""
