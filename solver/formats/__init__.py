"""File formats: users' meshes come in, and field files and input decks go out.

meshes/         the readers of users' mesh files
fields/         field files, as VTKHDF or VTU
mesh_digest.py  the names of the mesh files that field files share
deck.py         a whole case as an input deck for Abaqus or CalculiX
"""
