"""What a mesh file holds, whatever its format. Every reader returns a `Contents`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["volume", "surface", "curve", "nodes"]


@dataclass(frozen=True, eq=False)
class Group:
    """A named part of a mesh. Groups of different kinds may have the same name."""

    name: str
    kind: Kind
    members: np.ndarray
    """For a volume, rows of `Contents.cells`. For a surface, the corner nodes of its triangles, (triangles, 3).
    For a curve or a set of nodes, rows of `Contents.points`."""
    sided: bool = False
    """Whether the file names one side of a surface. Each triangle's normal then points out of that side's element."""
    flaw: str = ""
    """Why the group cannot be used, or nothing. A file may have flawed groups as long as nothing refers to them."""


@dataclass(frozen=True, eq=False)
class Contents:
    """The nodes, tetrahedra and named groups of a mesh file. Whether they make a sound mesh is checked later."""

    points: np.ndarray
    """The nodes' coordinates in the file's unit, (nodes, 3). Some nodes may belong to no element."""
    cells: np.ndarray
    """The tetrahedra as rows of `points` in VTK's node order, (elements, 4 or 10)."""
    groups: Sequence[Group]
    ignored: Sequence[str] = ()
    """Whatever else is in the file, in words for the user, such as "materials"."""
