"""The regressors, and how one is fitted to one output."""
