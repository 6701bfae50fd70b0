"""A user's own program as a model. Start at `command.py`."""
