"""A finished search, gathered into an answer."""

import numpy as np

from ..repair import bands, checks
from ..repair.draws import Sampled, normal_draws, sample_inputs
from ..repair.explanations import explain, pooled
from ..repair.posterior import Account, accounts, affected
from ..repair.search import Search
from .adequacy import judge
from .last_check import Answer

MOST_COMPONENTS, LIGHTEST_COMPONENT = 8, 0.01


def _mixture(
    found: list[Account], search: Search, random: np.random.Generator
) -> tuple[list[bands.Component], list[Sampled]]:
    """The likeliest accounts with their draws. The best hidden input of free shape is sampled even if it lost."""
    heavy = [each for each in found[:MOST_COMPONENTS] if each is found[0] or each.probability > LIGHTEST_COMPONENT]
    total, mixture = sum(each.probability for each in heavy), []
    sampled: list[Sampled] = []
    for account in heavy:
        if account.fit.hypothesis.is_free and len(sampled) < 2:
            sampled.append(sample_inputs(account.fit, account.probability > 0.2, random))
            draws = sampled[-1].parameters
        else:
            draws = normal_draws(account.fit, random)
        mixture.append(bands.Component(account.fit, account.probability / total, draws))
    if not sampled:
        sampled = [
            sample_inputs(fit, False, random) for fit in [fit for fit in search.ranked if fit.hypothesis.is_free][:1]
        ]
    return mixture, sampled


def assemble(search: Search, seed: int | None) -> Answer:
    study, found = search.study, accounts(search.ranked)
    pools, species = pooled(found), affected(found, search.located, search.library.protected)
    best, names = pools[0][0].fit, list(species)
    scales = np.where(study.noise.groups < 0, 1.0, best.noise.scales)
    explanations = explain(pools, scales)
    free = [
        (each, pool[0].fit) for each, pool in zip(explanations, pools, strict=False) if "hidden_input" in each.kinds
    ]
    located = [each for each, fit in free[:1] if judge(study, fit.trajectory.prediction, fit.noise.outliers).passed]
    mixture, sampled = _mixture(found, search, np.random.default_rng(seed))
    diagnostics = {
        "ess": min((each.samples.size for each in sampled), default=None),
        "r_hat": max((each.samples.r_hat for each in sampled), default=None),
        "converged": all(each.samples.converged for each in sampled),
        "linearisation_efficiency": sampled[0].efficiency if sampled else None,
        "noise_factor": best.noise.factor if study.noise.is_stated else None,
        "constants_sd": float(best.own.prior.scales[0]) if best.needs_constants else 0.0,
        "hypotheses_refitted": len(search.fits),
        "knots": study.system.knots.tolist(),
    }
    return Answer(
        explanations=explanations,
        species=species,
        shown=names,
        sd=study.sd * scales,
        outliers=best.noise.outliers,
        given_parameters=search.given_parameters,
        hidden_inputs=bands.hidden_input_bands(mixture, names),
        courses=bands.course_bands(mixture, names, bands.courses(search.nominal, names)),
        draws=sampled[0].inputs if sampled else {},
        diagnostics=diagnostics,
        located=located[0] if located else None,
        finished=search.is_finished,
        left_out=checks.left_out(best, study.misfit(search.nominal.prediction), scales),
    )
