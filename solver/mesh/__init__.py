"""Tetrahedral meshes: how they are held, made, changed and checked. Start at `data.py`."""
