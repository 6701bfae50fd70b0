"""This package turns a table of cases into validated surrogates. It knows nothing of what the columns mean.

Start at `analysis.py`, which runs a whole study, or at `training.py`, which holds the protocol of validation.
"""

FLAGS = ("no flag", "review suggested", "adjustment suggested", "outside the modelled safe range")
"""The meanings of Flags 0 to 3."""
CAVEAT = "Flags are illustrative, for research only. They are not clinical advice."
