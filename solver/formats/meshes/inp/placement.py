"""Moving the nodes of an Abaqus input file to their global coordinates. All points are (nodes, 3)."""

import numpy as np
from scipy.spatial.transform import Rotation

from osseo.errors import InputError

from .blocks import Block


def from_local_system(points: np.ndarray, system: Block | None) -> np.ndarray:
    """Return points that were given in the local coordinates of a *SYSTEM block, if there is one.

    The block's first line has the origin, and perhaps a point on the x axis. A second line may have a point in the xy
    plane. Without that, the local z axis is the global one.
    """
    rows = system.rows() if system else []
    if not (system and rows):
        return points
    table = system.float_table(6)
    origin = table[0, :3]
    if len(rows) == 1 and len(rows[0]) <= 3:
        return points + origin
    towards_x = table[0, 3:] - origin
    z_axis = np.cross(towards_x, table[1, :3] - origin) if len(table) > 1 else np.array([0.0, 0.0, 1.0])
    y_axis = np.cross(z_axis, towards_x)
    if not y_axis.any():
        raise InputError(f"{system}: its points do not define axes")
    axes = np.array([np.cross(y_axis, z_axis), y_axis, z_axis])
    return origin + points @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))


def place_instance(points: np.ndarray, instance: Block | None) -> np.ndarray:
    """Return a part's points where an *INSTANCE block puts them, if there is one.

    The block's first line is a translation. A second line is a rotation, which follows the translation: two points on
    its axis, and the angle in degrees.
    """
    rows = instance.rows() if instance else []
    if not (instance and rows):
        return points
    table = instance.float_table(7)
    has_rotation = len(table) == 2
    if len(table) > 2 or table[0, 3:].any() or (has_rotation and len(rows[1]) != 7):
        raise InputError(f"{instance}: there must be a line of three numbers, and then perhaps one of seven")
    points = points + table[0, :3]
    degrees = table[1, 6] if has_rotation else 0
    if degrees == 0:
        return points
    axis_start = table[1, :3]
    axis = table[1, 3:6] - axis_start
    if not axis.any():
        raise InputError(f"{instance}: the axis of rotation has no length")
    rotation = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True)
    return rotation.apply(points - axis_start) + axis_start
