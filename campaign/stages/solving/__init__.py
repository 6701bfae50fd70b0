"""The stage that solves the cases which the store lacks. Start at `simulate.py`."""
