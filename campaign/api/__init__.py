"""The Python API: one file for each command, under the command's name."""
