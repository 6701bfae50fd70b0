"""The libraries whose versions each run records.

Unlike a change in a user's own code, a new version of one of these makes no result stale.
"""

LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "numba": "numba",
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "gmsh": "gmsh",
    "pyamg": "pyamg",
    "pypardiso": "pypardiso",
    "scikit-learn": "sklearn",
    "xgboost": "xgboost",
    "xgboost-cpu": "xgboost",
    "shap": "shap",
    "distributed": "distributed",
    "zarr": "zarr",
    "h5py": "h5py",
}
"""The name that each library is installed by, with the name that it is imported by."""
