"""Users' own functions, geometries, meshes and programs, as models."""
