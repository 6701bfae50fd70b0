"""The report's sections. `../contents.py` puts them in order."""
