"""These modules show what drives each output, by Shapley values, Sobol indices and response curves."""
