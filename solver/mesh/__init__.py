"""Tetrahedral meshes: how they are held, made, changed and checked.

- Holding: `data` is the mesh itself, and the place to start. `elements`, `mapping` and `topology` give its shape
  functions, its Jacobians and its connections.
- Making: `generate` meshes a geometry, given as in `cad`, to the sizes of `sizing`. `gmsh_library` loads Gmsh.
- Changing: `refinement` changes the order or the size of the elements, and `cutting` splits them at `boxes`.
- Checking: `quality` measures the elements, `soundness` refuses broken meshes, and `facets` finds faceted surfaces.
"""
