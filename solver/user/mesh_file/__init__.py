"""A user's own mesh as a model. Start at `model.py`."""
