"""How the cases are laid out, and so where a surrogate of them can be trusted."""
