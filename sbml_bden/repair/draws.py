"""Draws of a fit's parameters: BDEN's sampler for hidden inputs of free shape, Laplace's approximation for the rest."""

from dataclasses import dataclass

import numpy as np

from ..inference.noise import DEGREES, OUTLIER_SCALE
from ..inference.sampler import LinearModel, Samples, sample
from .refit import Fit

DRAWS, PROBES = 400, 16


@dataclass(frozen=True)
class Sampled:
    parameters: np.ndarray  # (draw, parameter)
    samples: Samples
    inputs: dict[str, np.ndarray]  # (chain, draw, knot), of the first condition
    efficiency: float  # of the draws as an importance sample of the real model; 1 if that is linear


def normal_draws(fit: Fit, random: np.random.Generator) -> np.ndarray:
    draws = np.tile(fit.parameters, (DRAWS, 1))
    draws[:, fit.own.active] += random.standard_normal((DRAWS, len(fit.own.active))) @ fit.own.root
    return draws


def sample_inputs(fit: Fit, matters: bool, random: np.random.Generator) -> Sampled:
    """If it `matters`, the linearisation is checked by real simulations, and the draws are weighted by them."""
    prior, layout = fit.own.prior, fit.layout
    scales = fit.noise.scales * np.where(fit.noise.outliers, OUTLIER_SCALE, 1.0)
    design = fit.design / scales[:, None]
    increments, constants = np.flatnonzero(prior.groups > 0), np.flatnonzero((prior.groups <= 0) & (prior.spread > 0))
    # Only the combinations of constants that the data can see need to be drawn.
    _, strengths, axes = np.linalg.svd(design[:, constants] * prior.spread[constants], full_matrices=False)
    axes = axes[strengths > 0.1]
    basis = np.zeros((len(increments) + len(axes), len(prior.sd)))
    basis[np.arange(len(increments)), increments] = prior.sd[increments]
    basis[len(increments) :, constants] = axes * prior.spread[constants]
    groups, inputs = np.unique(prior.groups[increments], return_inverse=True)
    degrees = np.where(fit.noise.outliers, 1.0, DEGREES)
    model = LinearModel(design @ basis.T, np.append(inputs, np.full(len(axes), -1)), degrees)
    data = fit.misfit / scales + design @ fit.parameters
    levels = {}
    for edit in fit.hypothesis.edits:
        if edit.profile:
            columns = layout.index[[layout.dynamics.names.index(each.name) for each in edit.unknowns], 0]
            levels[" ".join(edit.profile.direction)] = np.cumsum(basis[:, columns], axis=1)
    samples = sample(model, data, prior.scales[groups], np.hstack(list(levels.values())), random)
    flat = samples.coefficients.reshape(-1, len(basis))
    draws = flat[random.permutation(len(flat))[:DRAWS]] @ basis

    def weights(draws: np.ndarray) -> np.ndarray:
        """Real over linearised likelihood, truncated as by Ionides (2008)."""
        real = np.array([layout.misfit(each) for each in draws]) / scales
        ratio = np.log1p((data - draws @ design.T) ** 2 / degrees) - np.log1p(real**2 / degrees)
        ratio = np.nan_to_num(ratio @ (degrees + 1) / 2, nan=-1e300).clip(-1e300)
        ratio = np.exp(ratio - ratio.max())
        ratio = np.minimum(ratio, ratio.mean() * np.sqrt(len(ratio)))
        return ratio / ratio.sum()

    efficiency = float(1 / (weights(draws[:PROBES]) ** 2).sum() / PROBES) if matters else np.nan
    if 0.25 < efficiency < 0.8:  # above, weights would change nothing; below, they would leave too few draws
        draws = draws[random.choice(len(draws), DRAWS, p=weights(draws))]
    return Sampled(draws, samples, {name: samples.coefficients @ each for name, each in levels.items()}, efficiency)
