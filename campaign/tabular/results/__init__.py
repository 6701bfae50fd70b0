"""Tables of finished results, in which some runs may have failed. Start at `columns.py`."""
