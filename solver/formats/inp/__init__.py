"""Reading the input files of Abaqus and CalculiX. Start at `read.py`."""
