"""A finished search, gathered into an answer. Nothing is fitted here."""

import numpy as np

from ..data.problem import subjects_factors
from ..findings import Explanation
from ..fitting.adequacy import is_adequate
from ..hypotheses.hypothesis import Hypothesis
from ..search.loop import Search
from . import bands
from .draws import MOST_DIRECTIONS, elastic_net, input_draws
from .effects import Undone
from .explanations import explain, pooled
from .last_check import Answer
from .left_out import left_out
from .misfit import spreads
from .weights import Weighed, affected

MOST_COMPONENTS, LIGHTEST_COMPONENT = 6, 0.015


def _components(pools: list[list[Weighed]]) -> list[tuple[Weighed, float]]:
    """The best hypothesis in each of the likeliest places, with that place's share. The top explanation's is first."""
    places: dict[tuple, list[Weighed]] = {}
    for each in (each for pool in pools for each in pool):
        # The elastic net's draws stand for any mechanism in a place. An input's are only of its own shape.
        shape = each.fitted.hypothesis.edits if each.verdict == "exogenous" else None
        places.setdefault((frozenset(each.targets), shape), []).append(each)
    shares = [(same[0], sum(each.probability for each in same)) for same in places.values()]
    heavy = shares[:1] + [each for each in shares[1:] if each[1] > LIGHTEST_COMPONENT][: MOST_COMPONENTS - 1]
    return [(each, share / sum(share for _, share in heavy)) for each, share in heavy]


def _scales(pools: list[list[Weighed]]) -> np.ndarray:
    """(measurement,) what turns the first guess at an sd into the top explanation's estimate."""
    fit = pools[0][0].fitted.fit
    return np.where(fit.variant.objective.noise.groups < 0, 1.0, fit.noise.scales)


def explanations_of(pools: list[list[Weighed]]) -> tuple[Explanation, ...]:
    return explain(pools, _scales(pools))


def assemble(search: Search, found: list[Weighed], seed: int | None, is_stopped: bool) -> Answer:
    archive, objective, random = search.archive, search.archive.objective, np.random.default_rng(seed)
    pools, species = pooled(found), affected(found, search)
    best, names, system = pools[0][0].fitted, list(species), objective.system
    fit, precision = best.fit, best.hypothesis.precision
    scales, explanations = _scales(pools), explanations_of(pools)
    free = [
        (each, pool[0].fitted.fit)
        for each, pool in zip(explanations, pools, strict=False)
        if "hidden_input" in each.kinds
    ]
    located = [each for each, own in free[:1] if is_adequate(own)]
    mixture = [
        bands.Component(each.fitted.fit, share, input_draws(archive, each.fitted, each.fitted is best, random))
        for each, share in _components(pools)
    ]
    levels, samples = mixture[0].draws.levels, mixture[0].draws.samples
    if not samples and system.horizon and len(best.hypothesis.faults) <= MOST_DIRECTIONS:
        # There is still the state that is likeliest to be wrong.
        state = system.equations.index[max(objective.problem.model.states, key=species.__getitem__)]
        _, levels, samples = elastic_net(archive, best, np.eye(len(system.equations.states))[[state]], True, random)
    as_given = archive.fits.get(Hypothesis(), best).fit.values
    shared = dict(zip(fit.variant.scales, fit.posterior.prior.scales.tolist(), strict=True))
    # No fit foretells a subject's own values.
    is_repeatable = len(objective.problem.conditions) > 1 and not subjects_factors(objective.problem)
    diagnostics = {
        "ess": min((each.size for each in samples), default=None),
        "r_hat": max((each.r_hat for each in samples), default=None),
        "converged": all(each.converged for each in samples),
        "linearisation_efficiency": mixture[0].draws.efficiency,
        "noise_factor": fit.noise.factor if objective.noise.is_stated else None,
        "constants": precision.name,
        "constants_sd": shared.get(precision.kinetic.scale, 0.0) if precision.kinetic else 0.0,
        "spreads": spreads(fit),
        "stopped": is_stopped,
        "hypotheses_refitted": len(archive.fits),
        "knots": system.knots.tolist(),
    }
    return Answer(
        explanations=explanations,
        species=species,
        shown=names,
        sd=objective.sd * scales,
        outliers=fit.noise.outliers,
        given_parameters={
            name: float(as_given.get(name, [value])[0]) for name, value in objective.problem.parameters.items()
        },
        hidden_inputs=bands.hidden_input_bands(mixture, names, Undone(best, best.hypothesis.edits).push()),
        courses=bands.course_bands(mixture, names),
        draws=levels,
        diagnostics=diagnostics,
        located=located[0] if located else None,
        finished=search.is_finished and not is_stopped,
        left_out=left_out(fit) / scales if is_repeatable else None,
    )
