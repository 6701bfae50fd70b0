"""From a table of cases to validated surrogates. Nothing here knows what the columns mean."""

FLAGS = ("no flag", "review suggested", "adjustment suggested", "outside the modelled safe range")
CAVEAT = "Flags are illustrative, for research only. They are not clinical advice."
