"""Telling the rows of data in a table from titles, remarks and summaries.

`classify` runs the steps in order. Each of them takes rows out of a `body.Body`, or refuses the file.
"""
