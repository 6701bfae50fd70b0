"""The finite-element method for linear elasticity: loads, stiffness equations and stresses."""
