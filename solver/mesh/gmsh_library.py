"""Gmsh's Python module. Import it from here, so that a user is told what to do if it cannot load."""

from osseo.errors import OsseoError

try:
    import gmsh
except OSError as error:
    raise OsseoError(
        f"Gmsh cannot load ({error}). On Debian or Ubuntu: apt-get install libglu1-mesa libgl1 libgomp1 "
        "libxcursor1 libxft2 libxinerama1 libxrender1. Without root, use the conda environment.yml."
    ) from None

__all__ = ["gmsh"]
