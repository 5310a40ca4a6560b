"""Fitting a circuit's constants by least squares, under weak priors that keep what the data leave open plausible."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from .circuit import FOLD, LEVEL, PROTEIN, Circuit
from .courses import BACKGROUND, Courses

# Mean, sd, and the bounds of each logarithm. Rates far above one a step are instant, as far as the data can tell.
GENE_PRIOR = np.array([[-1, 3, -12, 12], [-0.5, 1.5, -7, 2.5], [0, 0.3, -5, 5], [-0.5, 1.5, -7, 2.5], [0, 2.5, -8, 6]])
LINK_PRIOR = np.array([[0, 3, -9, 9], [-1, 1.5, -8, 4], [0.7, 0.5, -0.01, 2.1]])
HEADROOM = 0.7  # sd of the logarithm of a gene's highest possible level over its highest measured one
DIFFERENCE = 1e-6


@dataclass(frozen=True)
class Tuned:
    """residuals (points, genes): on the even scale, NaN where nothing was fitted. penalty: minus the log prior."""

    circuit: Circuit
    residuals: np.ndarray
    penalty: float


def scatter(residuals: np.ndarray) -> np.ndarray:
    """(genes,): the root mean square, but no less than rounding and the integrator allow."""
    squares = np.nansum(residuals**2, axis=0) / np.maximum(np.isfinite(residuals).sum(axis=0), 1)
    return np.sqrt(squares + (BACKGROUND / 2) ** 2)


def tune(circuit: Circuit, courses: Courses, sds: np.ndarray, trust: float, most: int = 30) -> Tuned:
    """Fit the genes that have `sds` (genes,), the others being NaN, with `most` trials. `trust` is `integrate`'s."""
    fitted, regulates = np.isfinite(sds), np.isin(np.arange(len(sds)), circuit.sources)
    used = np.column_stack([fitted] * 3 + [regulates] * 2)
    used[:, PROTEIN] &= courses.one_start
    free = np.flatnonzero(np.append(used, np.ones(circuit.links.size, bool)))
    priors = np.vstack([np.tile(GENE_PRIOR, (len(sds), 1)), np.tile(LINK_PRIOR, (len(circuit.links), 1))])
    mean, width, lower, upper = priors[free].T
    rows, columns = np.nonzero(np.isfinite(courses.measured) & fitted)
    goal = courses.evened(courses.measured[rows, columns])
    acts_on = np.eye(len(sds))[circuit.targets]

    def residuals(values: np.ndarray) -> np.ndarray:
        """For several sets of values (sets, free)."""
        constants = np.tile(circuit.constants, (len(values), 1))
        constants[:, free] = values
        levels = courses.simulate(circuit, constants, trust)[:, rows, columns]
        folds = constants[:, circuit.genes.size + FOLD :: len(LINK_PRIOR)]
        fullest = constants[:, LEVEL : circuit.genes.size : len(GENE_PRIOR)] + np.maximum(folds, 0) @ acts_on
        beyond = np.maximum(fullest[:, fitted], 0) / HEADROOM
        return np.hstack([(courses.evened(levels) - goal) / sds[columns], (values - mean) / width, beyond])

    def slopes(values: np.ndarray) -> np.ndarray:
        around = residuals(values + DIFFERENCE * np.eye(len(values) + 1, len(values)))
        return (around[:-1] - around[-1]).T / DIFFERENCE

    start = np.clip(circuit.constants[free], lower + 1e-3, upper - 1e-3)
    found = least_squares(
        lambda values: residuals(values[None])[0], start, slopes, (lower, upper), ftol=1e-3, max_nfev=most
    )
    constants, table = circuit.constants, np.full(courses.measured.shape, np.nan)
    constants[free], table[rows, columns] = found.x, found.fun[: len(rows)] * sds[columns]
    return Tuned(circuit.at(constants), table, float(np.square(found.fun[len(rows) :]).sum() / 2))
