"""A user's own program as a model.

For each case, `command.py` makes a folder, puts the program's input files there (`inputs.py`) with the parameters
filled in (`templates.py`), runs the program, and reads what it wrote (`output.py`).
"""
