"""What drives each output: Shapley values, Sobol indices and response curves."""
