"""BDEN's sampler: all time points jointly, in a model linearised at the fitted trajectory.

The joint density is written out in docs/methods.md. Chains run side by side, as the first axis of every array.
"""

from dataclasses import dataclass

import numpy as np

from .convergence import effective_size, r_hat

INPUT_WIDTH = 2.5  # the sd of the logarithm of an input's size
LAMBDA1_SHAPE = LAMBDA1_RATE = 2.0
LAMBDA2_SHAPE, LAMBDA2_RATE = 1.0, 4.0
WANTED_SIZE, WANTED_R_HAT = 400, 1.05
CHAINS, WARM_UP, BATCH, MOST_DRAWS = 16, 15, 40, 1000


@dataclass(frozen=True)
class LinearModel:
    """data = design @ coefficients + Student-t noise. `inputs` gives the hidden input that each coefficient is an
    increment of, or -1 for a constant, whose prior is a standard normal."""

    design: np.ndarray  # (measurement, coefficient)
    inputs: np.ndarray
    degrees: np.ndarray  # (measurement,) of the noise, whose scale is 1

    @property
    def members(self) -> np.ndarray:
        """(increment, input)"""
        return (self.inputs[self.inputs >= 0, None] == np.arange(self.inputs.max() + 1)).astype(float)


@dataclass
class State:
    coefficients: np.ndarray
    precisions: np.ndarray  # of the measurements
    tau2: np.ndarray  # one an increment
    lambda1: np.ndarray  # squared; one an input, as are the next two
    lambda2: np.ndarray
    sigma2: np.ndarray

    def increment_precisions(self, members: np.ndarray) -> np.ndarray:
        return (1 / self.tau2 + self.lambda2 @ members.T) / (self.sigma2 @ members.T)


def draw_prior(model: LinearModel, chains: int, random: np.random.Generator) -> State:
    members = model.members
    shape = (chains, members.shape[1])
    lambda1 = random.gamma(LAMBDA1_SHAPE, 1 / LAMBDA1_RATE, shape)
    state = State(
        coefficients=random.standard_normal((chains, len(model.inputs))),
        precisions=random.gamma(model.degrees / 2, 2 / model.degrees, (chains, len(model.degrees))),
        tau2=random.exponential(2 / (lambda1 @ members.T)),
        lambda1=lambda1,
        lambda2=random.gamma(LAMBDA2_SHAPE, 1 / LAMBDA2_RATE, shape),
        sigma2=np.exp(2 * INPUT_WIDTH * random.standard_normal(shape)),
    )
    state.coefficients[:, model.inputs >= 0] /= np.sqrt(state.increment_precisions(members))
    return state


def _rescale(model: LinearModel, data: np.ndarray, state: State, random: np.random.Generator) -> None:
    """Stretch an input and its sigma together: where the data say little, neither can move far alone."""
    for number in range(state.sigma2.shape[1]):
        own = model.inputs == number
        effect = state.coefficients[:, own] @ model.design[:, own].T
        residuals = data - state.coefficients @ model.design.T
        power, overlap = ((state.precisions * effect * each).sum(axis=1) for each in (effect, residuals))
        overlap, log_sigma, total = overlap + power, 0.5 * np.log(state.sigma2[:, number]), np.zeros(len(power))

        def density(stretch: np.ndarray, power: np.ndarray = power, overlap: np.ndarray = overlap) -> np.ndarray:
            return np.exp(stretch) * (overlap - 0.5 * power * np.exp(stretch))

        for width in (2.0, 1.0, 0.3):
            trial = total + width * random.standard_normal(len(total))
            prior = ((log_sigma + total) ** 2 - (log_sigma + trial) ** 2) / (2 * INPUT_WIDTH**2)
            accepted = -random.standard_exponential(len(total)) < density(trial) - density(total) + prior
            total = np.where(accepted, trial, total)
        state.coefficients[:, own] *= np.exp(total)[:, None]
        state.sigma2[:, number] *= np.exp(2 * total)


def step(model: LinearModel, data: np.ndarray, state: State, random: np.random.Generator) -> None:
    """One sweep. The coefficients and the noise have Gibbs steps; the elastic net's scales, Metropolis steps."""
    members, is_increment = model.members, model.inputs >= 0
    spread = np.ones_like(state.coefficients)
    spread[:, is_increment] = state.increment_precisions(members) ** -0.5
    # A draw is the ridge solution for data and prior means that are both jittered (Papandreou and Yuille 2010).
    weighted = (model.design.T * state.precisions[:, None, :]).reshape(-1, len(model.design))
    precision = (weighted @ model.design).reshape(*spread.shape, -1) * spread[:, :, None] * spread[:, None, :]
    precision += np.eye(spread.shape[1]) * (1 + 1e-11 * precision)  # rounding must not make it singular
    jittered = data + random.standard_normal(state.precisions.shape) / np.sqrt(state.precisions)
    right = spread * ((state.precisions * jittered) @ model.design) + random.standard_normal(spread.shape)
    state.coefficients = spread * np.linalg.solve(precision, right[:, :, None])[:, :, 0]
    _rescale(model, data, state, random)
    residuals = data - state.coefficients @ model.design.T
    state.precisions = 2 * random.standard_gamma((model.degrees + 1) / 2, residuals.shape)
    state.precisions /= model.degrees + residuals**2
    squares = state.coefficients[:, is_increment] ** 2

    def density() -> np.ndarray:
        precisions = state.increment_precisions(members)
        return 0.5 * (np.log(precisions) - precisions * squares)

    def metropolis(name: str, proposal: np.ndarray, log_ratio: np.ndarray | float) -> None:
        before, old = density(), getattr(state, name)
        setattr(state, name, proposal)
        change = density() - before
        change = (change if name == "tau2" else change @ members) + log_ratio
        setattr(state, name, np.where(-random.standard_exponential(old.shape) < change, proposal, old))

    sizes = members.sum(axis=0)
    for _ in range(2):  # proposals from the prior leave only the increments' density in the ratio
        metropolis("tau2", random.exponential(2 / (state.lambda1 @ members.T)), 0.0)
    metropolis("lambda2", random.gamma(LAMBDA2_SHAPE, 1 / LAMBDA2_RATE, state.lambda2.shape), 0.0)
    state.lambda1 = random.gamma(LAMBDA1_SHAPE + sizes, 1 / (LAMBDA1_RATE + state.tau2 @ members / 2))
    scatter = (state.increment_precisions(members) * squares) @ members * state.sigma2
    sigma2 = scatter / random.chisquare(sizes, scatter.shape)  # the conditional under the supplement's 1 / sigma^2
    ratio = (np.log(state.sigma2) ** 2 - np.log(sigma2) ** 2) / (8 * INPUT_WIDTH**2)
    state.sigma2 = np.where(-random.standard_exponential(ratio.shape) < ratio, sigma2, state.sigma2)


@dataclass(frozen=True)
class Samples:
    coefficients: np.ndarray  # (chain, draw, coefficient)
    size: float  # the smallest effective sample size, and the largest R-hat, of the watched quantities
    r_hat: float

    @property
    def converged(self) -> bool:
        return self.size >= WANTED_SIZE and self.r_hat <= WANTED_R_HAT


def sample(
    model: LinearModel, data: np.ndarray, scales: np.ndarray, watched: np.ndarray, random: np.random.Generator
) -> Samples:
    """Draw until `coefficients @ watched` has converged. Chains start widely around the inputs' `scales`."""
    state = draw_prior(model, CHAINS, random)
    state.sigma2 = scales**2 * np.exp(random.standard_normal(state.sigma2.shape))
    draws: list[np.ndarray] = []
    for _ in range(WARM_UP):
        step(model, data, state, random)
    while True:
        for _ in range(max(BATCH, len(draws) // 2)):
            step(model, data, state, random)
            draws.append(state.coefficients)
        coefficients = np.stack(draws, axis=1)
        values = coefficients @ watched
        samples = Samples(coefficients, float(effective_size(values).min()), float(r_hat(values).max()))
        if samples.converged or len(draws) >= MOST_DRAWS:
            return samples
