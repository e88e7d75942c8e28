"""Planes through small groups of points.

`eigh` takes three times as long on so small a matrix, and would slow `create-data custom` by up to
a fifth on scans without normals.
"""

import numpy as np

from .cpu.jit import cpu_kernel

_SWEEPS = 4  # each about squares the error


@cpu_kernel
def plane_normals(xyz: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Unit normals [M, 3], of either sign, that best fit groups [M, k] of float64 points [N, 3]."""
    normals = np.empty((len(groups), 3))
    mean, scatter, axes = np.empty(3), np.empty((3, 3)), np.empty((3, 3))
    for group in range(len(groups)):
        mean[:], scatter[:], axes[:] = 0, 0, 0
        for point in groups[group]:
            for a in range(3):
                mean[a] += xyz[point, a] / groups.shape[1]
        for point in groups[group]:
            for a in range(3):
                for b in range(3):
                    scatter[a, b] += (xyz[point, a] - mean[a]) * (xyz[point, b] - mean[b])
        axes[0, 0] = axes[1, 1] = axes[2, 2] = 1
        _diagonalise(scatter, axes)
        thinnest = 0 if scatter[0, 0] <= scatter[1, 1] else 1
        thinnest = thinnest if scatter[thinnest, thinnest] <= scatter[2, 2] else 2
        for a in range(3):
            normals[group, a] = axes[thinnest, a]
    return normals


@cpu_kernel
def _diagonalise(matrix: np.ndarray, axes: np.ndarray) -> None:
    """Jacobi's method: turn the rows of `axes` in pairs, until they are the eigenvectors."""
    for turn in range(3 * _SWEEPS):
        p, q, r = turn % 3, (turn + 1) % 3, (turn + 2) % 3
        coupling, gap = matrix[p, q], matrix[q, q] - matrix[p, p]
        root = np.sqrt(gap * gap + 4 * coupling * coupling)
        if root == 0:
            continue
        tan = 2 * coupling / (gap + np.copysign(root, gap))
        cos = 1 / np.sqrt(1 + tan * tan)
        matrix[p, p] -= tan * coupling
        matrix[q, q] += tan * coupling
        matrix[p, q] = matrix[q, p] = 0
        first, second = matrix[p, r], matrix[q, r]
        matrix[p, r] = matrix[r, p] = cos * (first - tan * second)
        matrix[q, r] = matrix[r, q] = cos * (second + tan * first)
        for a in range(3):
            first, second = axes[p, a], axes[q, a]
            axes[p, a], axes[q, a] = cos * (first - tan * second), cos * (second + tan * first)
