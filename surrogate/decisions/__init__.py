"""Using a surrogate: screening designs, searching for the best, and choosing further cases."""
