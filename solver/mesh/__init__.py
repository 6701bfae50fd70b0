"""Tetrahedral meshes: their data, their making, and checks of them. Start at `data.py`."""
