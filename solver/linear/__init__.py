"""Solvers for the symmetric positive definite systems of elasticity."""
