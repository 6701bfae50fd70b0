"""The von Mises stress and the principal strains at sample points."""

import numpy as np

from osseo.compiled import kernel

Array = np.ndarray


@kernel
def invariants(cell: Array, place: Array, interpolation: Array, strain: Array, shear_moduli: Array) -> Array:
    """Return the von Mises stress in MPa, and the largest and the smallest principal strain, (3, points).

    `cell`, `place` and `interpolation` are those of `SamplePoints`. `strain` is (elements, Gauss points, 6), and
    `shear_moduli` is (elements,) in MPa. The stress is taken from the strain deviator e, as √(3 J₂(2 μ e)), which holds
    only for an isotropic material. The principal strains are the trigonometric roots of the characteristic cubic
    (Smith 1961).
    """
    result = np.empty((3, len(cell)))
    for point in range(len(cell)):
        xx = yy = zz = xy = yz = xz = 0.0
        for gauss_point in range(interpolation.shape[1]):
            weight = interpolation[place[point], gauss_point]
            tensor = strain[cell[point], gauss_point]
            xx, yy, zz = xx + weight * tensor[0], yy + weight * tensor[1], zz + weight * tensor[2]
            xy, yz, xz = xy + weight * tensor[3], yz + weight * tensor[4], xz + weight * tensor[5]

        mean = (xx + yy + zz) / 3
        xx, yy, zz = xx - mean, yy - mean, zz - mean
        j2 = (xx * xx + yy * yy + zz * zz) / 2 + xy * xy + yz * yz + xz * xz
        j3 = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        # The deviator's eigenvalues are 2 r cos(θ + 2πk/3), where θ is the Lode angle and cos 3θ = J₃ / 2r³.
        radius = np.sqrt(j2 / 3)
        largest_j3 = 2 * radius**3
        cos_triple = j3 / largest_j3 if abs(j3) < largest_j3 else np.sign(j3)
        cosine = np.cos(np.arccos(cos_triple) / 3)
        sine = np.sqrt(1 - cosine * cosine)
        result[0, point] = 6 * shear_moduli[cell[point]] * radius
        result[1, point] = mean + 2 * radius * cosine
        result[2, point] = mean - radius * (cosine + np.sqrt(3) * sine)
    return result
