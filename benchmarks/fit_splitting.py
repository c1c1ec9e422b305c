#!/usr/bin/env python3
"""Derives the weights of the default splitting (src/plan/splitting.cpp). Needs NumPy.

The splitting's bump is a sum of w_n (1 - t^2)^n for n = 1 to 5. The mesh's force error is linear in the weights, so
the best ones solve a least-squares problem, here on inputs/water.gro.gz with order-4 splines.
"""

# NumPy may be absent where this is linted, and is only partly typed.
# mypy: disable-error-code="import, no-any-return, no-untyped-call"

import gzip
import math
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
POWERS = np.arange(1, 6)
SPACINGS = (0.12, 0.16)  # over the radius; the accuracy rule chooses these at cut-offs of about 1.4 and 1.0 nm
GRIDS = (20, 22, 24, 26)


def read_water() -> tuple[Array, Array, float]:
    """Fractional positions, charges and the cube's edge."""
    with gzip.open(Path(__file__).parent.parent / "inputs/water.gro.gz", "rt") as file:
        lines = file.read().splitlines()
    edge = float(lines[-1].split()[0])
    positions = np.array([[float(line[20 + 8 * d : 28 + 8 * d]) for d in range(3)] for line in lines[2:-1]])
    return positions / edge, np.tile([-0.834, 0.417, 0.417], len(positions) // 3), edge


def spline(order: int, x: Array) -> Array:
    terms = [(-1) ** k * math.comb(order, k) * np.maximum(x - k, 0) ** (order - 1) for k in range(order + 1)]
    return np.sum(terms, axis=0) / math.factorial(order - 1)


def mesh_forces(size: int, order: int, radius: float) -> Array:
    """The smooth forces of each term of the bump, a row for each, up to a common factor."""
    fractions, charges, edge = read_water()
    cell, within = np.divmod(fractions * size, 1)
    x = within[:, :, None] + np.arange(order)
    weight, slope = spline(order, x), size * (spline(order - 1, x) - spline(order - 1, x - 1))
    index = (cell.astype(int)[:, :, None] - np.arange(order)) % size
    stencil = (index[:, 0, :, None, None], index[:, 1, None, :, None], index[:, 2, None, None, :])

    def window(derivative: int) -> Array:
        return np.einsum("n,ni,nj,nk->nijk", charges, *((slope if d == derivative else weight)[:, d] for d in range(3)))

    density = np.zeros((size,) * 3)
    np.add.at(density, stencil, window(-1))
    m = np.fft.fftfreq(size, 1 / size)
    knots = np.arange(1.0, 2 * order)
    power = np.cos(2 * np.pi / size * np.outer(m, knots - order)) @ spline(2 * order, knots)
    m2 = np.rint(np.add.outer(np.add.outer(m * m, m * m), m * m)).astype(int)
    waves = np.fft.fftn(density) / np.einsum("i,j,k->ijk", power, power, power) / np.where(m2 == 0, np.inf, m2)

    t, quadrature = np.polynomial.legendre.leggauss(200)
    cosines = np.cos(np.outer(2 * np.pi * radius / edge * np.sqrt(np.arange(m2.max() + 1)), t)) * quadrature
    rows = []
    for n in POWERS:
        potential = np.fft.ifftn(waves * (cosines @ (1 - t * t) ** n)[m2], norm="forward").real[stencil]
        rows.append(np.concatenate([(potential * window(d)).sum(axis=(1, 2, 3)) for d in range(3)]))
    return np.array(rows)


def best_weights(spacing: float) -> Array:
    edge = read_water()[2]
    squares = np.zeros((len(POWERS),) * 2)
    for size in GRIDS:
        radius = edge / size / spacing
        errors = mesh_forces(size, 4, radius) - mesh_forces(4 * size, 6, radius)
        squares += errors @ errors.T
    areas = [math.gamma(n + 1) / math.gamma(n + 1.5) for n in POWERS]
    weights = np.linalg.solve(squares, areas)
    return weights / weights.sum()


def main() -> None:
    for spacing in SPACINGS:
        print(f"spacing / radius {spacing}:", np.round(best_weights(spacing), 4))


if __name__ == "__main__":
    main()
