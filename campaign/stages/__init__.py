"""The stages of a campaign, which `api/run.py` calls in order."""
