"""The libraries whose versions each run records. Unlike a user's own code, a new version makes no result stale."""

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
"""Each distribution, with the name that it is imported by"""
