"""A user's Python function (`function.py`) or class (`subclass.py`) as a model.

The driver never imports the user's file, since that may crash or hang. It reads a function's signature from the
syntax tree (`signature.py`). Child processes import the file and call the code (`user_code.py`), and reset its
variables before each case (`variables.py`).
"""
