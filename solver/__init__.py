"""Parameters to mesh to solution to outputs, for one case."""
