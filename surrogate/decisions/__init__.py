"""These modules use a surrogate to screen designs, to search for the best, and to choose further cases."""
