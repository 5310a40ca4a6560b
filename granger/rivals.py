"""Other explanations of an edge: a regulator with a like course, or the same link in the other direction.

A regression chooses among those by fine details of the courses, and its equations are too rough for the details. Over
many independent changes its errors cancel. Over one oscillation or relaxation, however often repeated, they add up.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from granger.terms import FADING, SLOW, Shape, Steps, standardised

CONTENDERS = 8  # of each target, its likeliest regulators and as many that fit best alone
ENOUGH_CHANGES = 30  # at this number, a rival keeps half of its weight
ALIKE = 0.3  # the squared correlation from which two regulators are full rivals, not two causes
SHARPNESS = 4  # a rival that explains 0.8 as much weighs 0.4, and one that explains half is hardly one
REVERSE = 0.5  # the reverse edge counts less, as both directions may hold
ECHO = 2.0  # a copy needs no further edge, so it is the likelier reading
DETOUR = 0.3  # beside a noisy mediator its own regulator still helps, however many the data
BATCH = 64
SHAPES = [Shape((1.0,)), Shape(FADING), Shape(SLOW), Shape((0.0, 0.0, 1.0))]


@dataclass(frozen=True)
class Rivals:
    """For one target, the `genes` (contenders,) that may regulate it.

    likeness (contenders, contenders): how nearly two of them are the same term, from 0 to 1.
    weights (contenders, contenders): the odds of each column's edge against the row's, whatever the regression says.
    reverse (contenders,): the same odds for the edge from the target to the row's gene.
    chance (contenders,): and for an unmeasured cause that happened to move both at the same times.
    """

    target: int
    genes: np.ndarray
    likeness: np.ndarray
    weights: np.ndarray
    reverse: np.ndarray
    chance: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        """(contenders,): how much of its probability each edge keeps."""
        return 1 / (1 + self.weights.max(axis=1) + self.reverse + self.chance)


def find_rivals(steps: Steps, probabilities: np.ndarray, signs: np.ndarray, allowed: np.ndarray) -> list[Rivals]:
    """The matrices are (regulators, targets)."""
    courses, found = _Courses(steps, allowed), []
    for target in np.flatnonzero(courses.fits.any(axis=0)).tolist():
        best = [np.argsort(each[:, target].astype(np.float32))[-CONTENDERS:] for each in (courses.fits, probabilities)]
        genes = np.setdiff1d(best, target)
        if len(genes := genes[allowed[genes]]):
            found.append(_Contest(courses, genes, target, probabilities, signs).rivals())
    return found


class _Courses:
    """What the genes' courses show one by one, and pair by pair."""

    def __init__(self, steps: Steps, allowed: np.ndarray) -> None:
        terms = steps.regulator_terms(SHAPES, steps.levels)[0]
        self.steps, self.terms = steps, terms.reshape(len(allowed), len(SHAPES), -1)
        self.fits, self.driven = _single_fits(steps, terms), np.asarray(steps.driven.any(axis=0))
        self.fits[~allowed] = 0
        self.levels = standardised(steps.levels[steps.ends]).T.astype(np.float32)
        changes = standardised(steps.levels[steps.ends] - steps.levels[steps.ends - 1]).T
        self.spectra = np.abs(np.fft.fft(changes) / len(steps.ends)) ** 2  # experiments lie end to end, so repeats show
        self.noise = np.clip(np.mean(np.diff(self.levels, 2) ** 2, axis=1) / 6, 1e-6, 1)  # its share of the variance
        # The rows where experiments start, and where time points do once the rows are in `order`.
        self.experiments = np.unique(steps.experiment, return_index=True)[1]
        place = np.arange(len(steps.ends)) - self.experiments[steps.experiment]
        self.order, self.moments = np.argsort(place), np.searchsorted(np.sort(place), np.arange(place.max() + 1))


class _Contest:
    """Among some `genes`, for one target. In a matrix, a row's edge has a column's as its rival."""

    def __init__(
        self, courses: _Courses, genes: np.ndarray, target: int, probabilities: np.ndarray, signs: np.ndarray
    ) -> None:
        self.courses, self.genes, self.target = courses, genes, target
        basis = _own_and_response(courses.steps, slice(target, target + 1))[:, :, 0]
        terms = np.concatenate([courses.terms[genes], courses.levels[genes, None]], axis=1)
        terms = terms * (basis[0] > 0) - terms @ basis[:2].T @ basis[:2]
        terms /= np.maximum(np.linalg.norm(terms, axis=2, keepdims=True), 1e-3)
        self.response, self.fit_at_once, terms = basis[2], np.square(terms[:, -1] @ basis[2]), terms[:, :-1]
        self.best = terms[np.arange(len(genes)), np.abs(terms @ self.response).argmax(axis=1)]  # (genes, rows)
        self.likeness = np.square(terms @ self.best.T).max(axis=1).T
        # Among the genes and then the target, which acts on itself by persisting.
        everyone = np.ix_(*[np.append(genes, target)] * 2)
        self.probabilities, self.signs = probabilities[everyone], signs[everyone]
        self.probabilities[-1, -1] = self.signs[-1, -1] = 1

    def rivals(self) -> Rivals:
        courses, genes, target = self.courses, self.genes, self.target
        rows, free = len(self.response), ~courses.driven[genes]  # a knock-down shows the direction, and is no chance
        # Bartlett's effective number of observations, for the changes of regulator and target.
        changes = 1 / np.maximum(courses.spectra[genes] @ courses.spectra[target], 1 / rows)
        doubt = 1 / (1 + (changes / ENOUGH_CHANGES) ** 3)
        fit, echoes = np.maximum(courses.fits[genes, target].astype(float), 1e-6), self._echoes()
        alike = np.minimum(fit / fit[:, None], 1) ** SHARPNESS * np.minimum(self.likeness / ALIKE, 1) ** 2
        mediates = self.signs[:-1, :-1] * self.signs[:-1, -1] == self.signs[:-1, -1:]
        # A mediator that is quick beside the time step shows only in the values of the same instant.
        onward = np.maximum(self.probabilities[:-1, -1], np.minimum(self.fit_at_once / fit[:, None], 1) ** 2)
        detours = mediates * self.probabilities[:-1, :-1] * onward
        weights = np.maximum(doubt[:, None] * alike, echoes[:, :-1]) * self._unrefuted(mediates)
        weights = np.maximum(weights, doubt[:, None] * detours**2)
        weights = np.maximum(weights, DETOUR * mediates * self.probabilities[:-1, :-1] * self.probabilities[:-1, -1])
        np.fill_diagonal(weights, 0)
        reverse = doubt * REVERSE * np.minimum(courses.fits[target, genes] / fit, 1) ** SHARPNESS
        reverse, chance = free * np.maximum(reverse, echoes[:, -1]), self._chance(changes, free)
        return Rivals(target, genes, self.likeness, weights, reverse, chance)

    def _chance(self, changes: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The regression counts every row, also those that repeat others, or show one moment or one lasting shift."""
        courses, rows = self.courses, len(self.response)

        def shares(terms: np.ndarray, starts: np.ndarray) -> np.ndarray:
            """(genes, runs): the share of each term that is its mean over a run of rows."""
            return np.add.reduceat(terms, starts, axis=1) ** 2 / np.diff(starts, append=rows)

        moment = shares(self.best[:, courses.order], courses.moments).max(axis=1)
        shifts = shares(self.best, courses.experiments).sum(axis=1)
        return moment**2 + free * (1 / changes - 1 / rows + 2 * shifts**SHARPNESS / len(courses.experiments))

    def _echoes(self) -> np.ndarray:
        """(genes, genes + 1): the odds that a row's gene only echoes a column's, or last the target itself.

        A gene that follows a noisier one is a better measurement of it, and helps to predict all that it acts on.
        More data do not change that.
        """
        courses, causes = self.courses, np.append(self.genes, self.target)
        shared = np.square(courses.terms[causes] @ courses.levels[self.genes].T / len(self.response)).max(axis=1)
        copy = np.minimum(shared / np.maximum(1 - courses.noise[causes, None], 0.5), 1)
        cleaner = np.maximum(1 - courses.noise[self.genes] / courses.noise[causes, None], 0)
        coherent = self.signs[:, :-1] * self.signs[:-1, -1] == self.signs[:, -1:]
        both = self.probabilities[:, :-1] * self.probabilities[:, -1:]
        return (ECHO * both * coherent * copy**SHARPNESS * cleaner).T

    def _unrefuted(self, mediates: np.ndarray) -> np.ndarray | float:
        """Falls from 1 as a column's gene fits worse than the row's, in the experiments that drove either."""
        if not self.courses.driven[self.genes].any():
            return 1.0
        errors = (self.response - (self.best @ self.response)[:, None] * self.best) ** 2
        driven = self.courses.steps.driven[:, self.genes].T
        # A mediator follows the knock-down of the row's gene too, so only its own can refute it.
        telling = driven | (driven[:, None] & ~mediates[:, :, None])
        own, others = (np.einsum(f"{whose}r,ijr->ij", errors, telling) + 1e-9 for whose in "ij")
        return np.minimum(own / others, 1) ** SHARPNESS


def _own_and_response(steps: Steps, targets: slice) -> np.ndarray:
    """(3, rows, targets), orthonormal where a target was measured: a constant, its last level, and its next."""
    measured = ~np.isnan(steps.after[:, targets])
    basis: list[np.ndarray] = []
    for column in (1.0, steps.before[:, targets], steps.after[:, targets]):
        rest = np.where(measured, column, 0.0)
        for earlier in basis:
            rest -= earlier * (earlier * rest).sum(axis=0)
        basis.append(rest / np.maximum(np.linalg.norm(rest, axis=0), 1e-6))
    return np.array(basis, np.float32)


def _single_fits(steps: Steps, terms: np.ndarray) -> np.ndarray:
    """(regulators, targets): the share that a regulator alone explains, of what the target's last level leaves."""
    genes, squares = steps.after.shape[1], terms**2
    fits = np.zeros((genes, genes), np.float16)
    for batch in (slice(start, start + BATCH) for start in range(0, genes, BATCH)):
        basis = _own_and_response(steps, batch)
        constant, own, response = (terms @ basis) ** 2
        shares = response / np.maximum(squares @ (basis[0] > 0).astype(np.float32) - constant - own, 1e-2)
        fits[:, batch] = shares.reshape(genes, -1, shares.shape[1]).max(axis=1)
    np.fill_diagonal(fits, 0)
    return fits
