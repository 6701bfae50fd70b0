"""What a campaign folder holds, and how it is read and written. `layout.py` names every part of it."""
