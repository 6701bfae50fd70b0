"""Solvers for the sparse, symmetric positive definite systems of elasticity. Start at `methods.py`."""
