"""The finite-element method for linear elasticity: loads, the stiffness equations, stresses and their checks."""
