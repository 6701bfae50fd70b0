"""The types in which a model hands a solid geometry to Gmsh. Importing them does not load Gmsh."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Cad: TypeAlias = Any
"""Gmsh's `gmsh.model`, or its OpenCASCADE kernel `gmsh.model.occ`. Gmsh has no type annotations."""

Entity = tuple[int, int]
"""Gmsh's (dimension, tag) of a point, a curve, a surface or a volume."""

POINT, CURVE, SURFACE, VOLUME = range(4)
"""The dimensions of entities."""

Groups = Mapping[str, Sequence[Entity]]
"""The named parts of a geometry, as a model's `geometry` returns them.

Each is a list of Gmsh's (dimension, tag) pairs, all of one dimension: 3 for volumes, 2 for surfaces, 1 for curves and 0
for points. An example is `{"PLATE": [(3, 1)], "HELD": [(2, 1), (2, 4)]}`.
"""
