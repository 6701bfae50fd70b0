"""The last stage: one self-contained page, with its figures and tables as files beside it. Start at `page.py`."""
