"""From a campaign file to a plan: the model, and the cases to solve. Start at `plan.py`."""
