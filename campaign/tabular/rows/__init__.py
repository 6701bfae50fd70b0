"""Telling the rows of data in a table from titles, remarks and summaries. Start at `sorting.py`."""
