"""The stages of a campaign: planning, solving and training. `campaign/workflow.py` calls them in order."""
