"""A user's own mesh file, as a model with the materials, supports and loads of its settings. Start at `model.py`."""
