"""A local fit: damped Gauss-Newton steps on the posterior, each confirmed by a real simulation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..inference.laplace import Laplace, Prior, Widening, inverse_root, solve
from ..inference.noise import NoiseFit
from ..simulation.dynamics import Trajectory
from .scales import with_best_scales
from .variant import Variant

SETTLED = 0.05  # a gain in log evidence that is not worth a step
LONGEST_STEP = 1.5  # in a constant's logarithm
FAR = 3.0  # the factor on the sds from which a misfit is more likely the start's than the noise's
ATTEMPTS = 4  # at one step, each a third as long as the last


@dataclass(frozen=True, eq=False)
class Fit:
    """A variant at one position, simulated and linearised there."""

    variant: Variant
    position: np.ndarray
    trajectory: Trajectory
    misfit: np.ndarray  # (measurement,) in sds
    design: np.ndarray  # (measurement, coordinate)
    noise: NoiseFit
    posterior: Laplace
    log_evidence: float
    promise: float  # what the log evidence would gain, were the model linear
    converged: bool
    reach: float  # the longest step that the linearisation is trusted for
    steps: int
    widening: Widening | None = None

    @property
    def values(self) -> dict[str, np.ndarray]:
        return self.variant.named(self.position)


def begin(variant: Variant, starts: Iterable[np.ndarray], prior: Prior | None = None) -> Fit | None:
    """At the one of these positions that fits best; None if none can be simulated."""
    tried = [found for each in starts if (found := _trial(variant, each, prior or variant.prior))]
    if not tried:
        return None
    position, trajectory, misfit = min(tried, key=lambda each: np.log1p(each[2] ** 2).sum())
    return _stand(variant, position, trajectory, misfit, prior or suited(variant.prior, position), 0.0, LONGEST_STEP, 0)


def _trial(variant: Variant, position: np.ndarray, prior: Prior) -> tuple[np.ndarray, Trajectory, np.ndarray] | None:
    """The position, its trajectory and its misfit; None if it cannot be simulated."""
    simulated = variant.simulate(position)
    if simulated and variant.objective.solves_scales:
        return with_best_scales(variant, position, simulated[0], prior)
    return (position, *simulated) if simulated else None


def suited(prior: Prior, position: np.ndarray) -> Prior:
    """With each group's scale where this position suggests, unless it is far below the expected one."""
    scales = prior.scales.copy()
    for group in range(len(scales)):
        size = np.sqrt(np.mean((position / prior.sd)[prior.groups == group] ** 2))
        scales[group] *= np.clip(size / scales[group] or 1.0, *np.exp(prior.widths[group] * np.array([-1.0, 2.0])))
    return replace(prior, scales=scales)


def _stand(
    variant: Variant,
    position: np.ndarray,
    trajectory: Trajectory,
    misfit: np.ndarray,
    prior: Prior,
    determined: float,
    reach: float,
    steps: int,
) -> Fit | None:
    noise, linearised = variant.objective.noise_along(trajectory), trajectory.linearised()
    design, widening = variant.design(linearised), variant.objective.widening(variant.derivatives, linearised)
    guesses = [here := noise.fit(misfit, determined)]
    if here.factor > FAR:  # noise that wide would leave the parameters to their priors, and so bear itself out
        guesses.append(here._replace(factor=1.0, weights=np.ones(len(misfit))))
    try:
        solved = (solve(design, misfit, position, prior, noise, each, widening) for each in guesses)
        posterior = max(solved, key=lambda each: each.log_evidence)
    except np.linalg.LinAlgError:
        return None
    verdict = noise.fit(misfit, posterior.determined)
    evidence = posterior.evidence_at(position, verdict)
    promise = max(posterior.log_evidence - evidence, 0.0)
    parts = (misfit, design, verdict, posterior, evidence, promise, promise < SETTLED, reach, steps, widening)
    return Fit(variant, position, trajectory, *parts) if np.isfinite(evidence) else None


class Damped:
    """Steps toward a linear posterior's mean that stay within the bounds and within a reach (Levenberg, Marquardt)."""

    def __init__(self, variant: Variant, position: np.ndarray, design: np.ndarray, spread: np.ndarray) -> None:
        """`design` (measurement, coordinate) is in units of the noise."""
        self._bounds, self._position, self._spread = variant.bounds, position, spread
        self._design, self._offset = design * spread, position - variant.prior.mean
        self._gram = self._design.T @ self._design
        # An additive parameter has no natural step but its own uncertainty, and is mostly linear.
        self.units = np.where(variant.additive, 3 * np.maximum(spread, np.abs(position)), 1.0)

    def step(self, misfit: np.ndarray, reach: float) -> np.ndarray:
        pull = misfit @ self._design - self._offset / self._spread
        lower, upper = self._bounds - self._position
        self._free = ~(((lower >= 0) & (pull < 0)) | ((upper <= 0) & (pull > 0)))
        gram, metric = self._gram[self._free][:, self._free], ((self._spread / self.units) ** 2)[self._free]
        damping = 0.0
        for _ in range(12):
            self._root = inverse_root(gram + np.diag(damping * metric))
            move = self._solved(pull)
            length = np.abs(move / self.units).max(initial=0.0)
            if length <= 1.2 * reach:
                break
            # Newton's step on the secular equation (More 1978), with the longest coordinate as the length.
            scaled = (move / self._spread)[self._free]
            slope = self._root @ (metric * scaled)
            damping += (length / reach - 1) * (metric @ scaled**2) / (slope @ slope)
        return move.clip(lower, upper)

    def bent(self, move: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """The last step, corrected for the residuals that it met beyond the linear ones: it then follows a valley."""
        return (move + self._solved(surprise @ self._design[: len(surprise)])).clip(*(self._bounds - self._position))

    def _solved(self, pull: np.ndarray) -> np.ndarray:
        move = np.zeros(len(pull))
        move[self._free] = (self._root @ pull[self._free]) @ self._root
        return move * self._spread


def step(fit: Fit) -> Fit:
    """One step further. A fit that no step improves has converged."""
    variant, posterior, root = fit.variant, fit.posterior, np.sqrt(fit.posterior.weights)
    limits = variant.objective.noise.limits
    misfit, slopes = limits.unfolded(fit.misfit), limits.unfolded(fit.misfit, fit.design)
    design, target, reach = slopes * root[:, None], (misfit + posterior.shifts) * root, fit.reach
    if fit.widening:
        design, target = np.vstack([design, fit.widening.design]), np.append(target, fit.widening.misfit)
    damped = Damped(variant, fit.position, design, posterior.spread)

    def gain(position: np.ndarray, trajectory: Trajectory, misfit: np.ndarray) -> float:
        noise = variant.objective.noise_along(trajectory).fit(misfit, posterior.determined)
        return posterior.evidence_at(position, noise) - fit.log_evidence

    for _ in range(ATTEMPTS):
        move = damped.step(target, reach)
        length, linear = np.abs(move / damped.units).max(initial=0.0), limits.folded(misfit - slopes @ move)
        expected = gain(fit.position + move, fit.trajectory, linear) + (
            fit.widening.gain(move) if fit.widening else 0.0
        )
        tried = _trial(variant, fit.position + move, posterior.prior)
        real = gain(*tried) if tried else -np.inf
        if tried and real < 0.5 * expected:
            if variant.objective.solves_scales:
                move = tried[0] - fit.position
            bent = damped.bent(move, (limits.unfolded(tried[2]) - (misfit - slopes @ move)) * root)
            is_near = np.abs((bent - move) / damped.units).max() < length
            again = _trial(variant, fit.position + bent, posterior.prior) if is_near else None
            if again and (better := gain(*again)) > real:
                tried, real = again, better
        if tried and real > 0:
            reach = min(LONGEST_STEP, max(reach, 2 * length)) if real > 0.5 * expected else 0.7 * length
            if moved := _stand(variant, *tried, posterior.prior, posterior.determined, reach, fit.steps + 1):
                return replace(moved, converged=True) if real < SETTLED / 2 else moved
        if 0 <= expected < SETTLED / 2:
            break
        reach = length / 3
    return replace(fit, converged=True, steps=fit.steps + 1)


def descend(fit: Fit, most: int) -> Fit:
    """Until it has converged, or has taken `most` more steps."""
    for _ in range(most):
        if fit.converged:
            break
        fit = step(fit)
    return fit
