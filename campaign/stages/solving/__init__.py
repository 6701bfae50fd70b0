"""The first stage, which solves the cases that the store lacks. Start at `simulate.py`."""
