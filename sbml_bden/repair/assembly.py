"""A finished search, gathered into findings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from ..errors import InputError
from ..findings import Findings
from . import bands, checks
from .draws import Sampled, normal_draws, sample_inputs
from .explanations import explain, pooled
from .posterior import Account, accounts, affected
from .screen import Screen
from .search import Search
from .study import GUESSED_NOISE
from .tables import correlation_table, exported, fit_table

MOST_COMPONENTS, LIGHTEST_COMPONENT = 8, 0.01
REJECTION = 0.05  # the probability of the model as given, constants and all, below which the data reject it
UNEXPLAINED_NOISE = 2.5  # times the stated sd
UNEXPLAINED_SCATTER = 0.5  # of the data's own size, where no sd is stated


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


def assemble(search: Search, seed: int | None, settings: Mapping[str, Any]) -> Findings:
    study, ranked = search.study, search.ranked
    while True:
        found = accounts(ranked)
        pools, species = pooled(found), affected(found, search.located, search.library.protected)
        best, names = pools[0][0].fit, list(species)
        scales = np.where(study.noise.groups < 0, 1.0, best.noise.scales)
        top, *others = explain(pools, scales)
        try:
            corrected = exported(study, top, search.nominal, names)
            break
        except InputError:  # its file cannot be simulated on its own (no steady state, say), so it is no repair
            if not best.hypothesis.edits:
                raise
            ranked.remove(best)
    fit = fit_table(study, scales, search.nominal.prediction, corrected.prediction)
    chi2 = {side: float((fit[f"{side}_residual"].to_numpy() ** 2).sum()) for side in ("nominal", "corrected")}
    mixture, sampled = _mixture(found, search, np.random.default_rng(seed))
    inputs = bands.hidden_input_bands(mixture, names)
    states, observables = bands.course_bands(mixture, names, bands.courses(search.nominal, names), corrected.courses)
    is_stated = study.noise.is_stated
    is_noisy = best.noise.factor > (UNEXPLAINED_NOISE if is_stated else UNEXPLAINED_SCATTER / GUESSED_NOISE)
    as_given = sum(each.probability * expit(-each.fit.roughness_odds) for each in found if each.verdict == "none")
    diagnostics = {
        "ess": min((each.samples.size for each in sampled), default=None),
        "r_hat": max((each.samples.r_hat for each in sampled), default=None),
        "converged": all(each.samples.converged for each in sampled),
        "linearisation_efficiency": sampled[0].efficiency if sampled else None,
        "noise_factor": best.noise.factor if is_stated else None,
        "constants_sd": float(best.own.prior.scales[0]) if best.needs_constants else 0.0,
        "outliers": fit.loc[best.noise.outliers, ["condition", "time", "observable"]].to_dict("records"),
        "hypotheses_refitted": len(search.fits),
        "knots": study.system.knots.tolist(),
    }
    return Findings(
        problem=study.problem,
        explanations=(replace(top, chi2=chi2["corrected"]), *others),
        species=species,
        chi2=chi2,
        fit=fit,
        hidden_inputs=inputs,
        states=states,
        observables=observables,
        correlations=correlation_table(inputs, states, species),
        left_out=checks.left_out(best, study.misfit(search.nominal.prediction), scales),
        blind_spots=checks.blind_spots(Screen(study, best.hypothesis, best.values, best.course)),
        explained=not best.hypothesis.is_free and not is_noisy,
        rejected=bool(as_given < REJECTION or is_noisy),
        draws=sampled[0].inputs if sampled else {},
        diagnostics=diagnostics,
        settings=settings,
    )
