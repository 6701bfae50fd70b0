"""The report is the last stage of a campaign: one self-contained page, with its figures and tables as files next to it.

`page.py` writes it. Each section is a function in `sections/` that takes the `Sources` and yields `Blocks`, and
`contents.py` puts the sections in order. The functions in `figures/` draw with Matplotlib.
"""
