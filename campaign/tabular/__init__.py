"""Reading users' tables, and writing ours. Start at `read.py` and `write.py`."""
