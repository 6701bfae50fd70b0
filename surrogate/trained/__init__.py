"""A trained surrogate and its files. Everything here needs NumPy alone, so a prediction starts at once."""
