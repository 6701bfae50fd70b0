"""File formats: users' meshes in (`read.py`), and fields and input decks out."""
