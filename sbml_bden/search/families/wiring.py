"""Reactions that are wired wrongly: a stoichiometry, a product, a substrate, a skipped intermediate, a held species."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...hypotheses.laws import step_at
from ...hypotheses.revision import RELEASE, Edit, RuleTerm
from ...hypotheses.wiring import DelayChain, HeldSpecies, Intermediate, Rewiring, WrongSubstrate
from ...model.formula import substitute, symbols
from ...model.rewriting import may_be_negative
from ..screen import Match, joined
from ..survey import Proposals, Step, Survey
from .laws import STAND_IN, listed

DELAYS = np.array([0.02, 0.07, 0.25])  # of the time course


def _as_wired(survey: Survey) -> list[tuple[Step, list[np.ndarray]]]:
    """The reactions among species that no edit has rewired yet."""

    def is_plain(step: Step) -> bool:
        old, new = step_at(survey.model, step.site), step.reaction
        is_same = (old.reactants, old.products) == (new.reactants, new.products)
        return is_same and survey.model.rate_rules.keys().isdisjoint({**new.reactants, **new.products})

    return [each for each in survey.steps if not isinstance(each[0].site, RuleTerm) and is_plain(each[0])]


def _species(survey: Survey) -> dict[str, int]:
    """The suspects that a reaction can act on, and their places among the suspects."""
    names = [survey.states[state] for state in survey.suspects]
    return {name: place for place, name in enumerate(names) if name not in survey.model.rate_rules}


def _rewirings(step: Step, species: dict[str, int]) -> Iterator[Rewiring]:
    reaction, site = step.reaction, step.site
    left, right = (
        {name: n for name, n in side.items() if name in species and isinstance(n, float) and n >= 1}
        for side in (reaction.reactants, reaction.products)
    )
    is_lone = [*reaction.reactants.values(), *reaction.products.values()] == [1.0]
    changes = (1.0,) if is_lone else (1.0, -1.0)  # an empty reaction is a removal, and not valid SBML
    absent = [name for name in species if name not in right]
    yield from (Rewiring(site, ((name, change),), ()) for name in left for change in changes)
    yield from (Rewiring(site, (), ((name, change),)) for name in right for change in changes)
    yield from (Rewiring(site, (), ((name, 1.0),)) for name in absent)
    yield from (
        Rewiring(site, ((name, 1.0),), ()) for name in symbols(reaction.rate) if name in species and name not in left
    )
    yield from (Rewiring(site, (), ((old, -n), (new, n))) for old, n in right.items() for new in absent)


def rewirings(survey: Survey) -> Iterator[Proposals]:
    """The backward term of an added reaction would no longer match its products, so such a one stays as it is."""
    steps = [
        step
        for step, _ in _as_wired(survey)
        if not (step.is_added and may_be_negative(step.reaction.rate, survey.model))
    ]
    if not steps:
        return
    species, screen = _species(survey), survey.screen
    grams, overlaps = screen.grams(screen.columns(survey.suspect_kernels, np.array([step.rate for step in steps])))
    every = [(row, edit) for row, step in enumerate(steps) for edit in _rewirings(step, species)]
    for kind in ("stoichiometry", "product"):
        if found := [each for each in every if each[1].kind == kind]:
            rows, directions = [row for row, _ in found], np.zeros((len(found), len(survey.suspects)))
            for number, (_, edit) in enumerate(found):
                for name, change in (*((name, -n) for name, n in edit.reactants), *edit.products):
                    directions[number, species[name]] += change
            power = np.einsum("lcij,ci,cj->lc", grams[:, rows], directions, directions).clip(0)
            match = Match(power, (overlaps[:, rows] * directions).sum(axis=2))
            yield survey.about_one(kind, match, partial(listed, [edit for _, edit in found]))


def wrong_substrates(survey: Survey) -> Iterator[Proposals]:
    screen, species, found, matches = survey.screen, _species(survey), list[Edit](), []
    for step, kernels in survey.unedited_steps:
        inside, before = symbols(step.reaction.rate), screen.columns(kernels, step.rate[None])
        for old in (name for name in inside if name in survey.model.states and isinstance(step.site, str)):
            count = step.reaction.reactants.get(old, 0.0)
            others = [name for name in (species if count else survey.model.states) if name not in inside]
            if not others or not isinstance(count, float):
                continue
            levels = survey.levels[[survey.drivers.index(name) for name in others]]
            courses = screen.course.supposing(substitute(step.reaction.rate, {old: STAND_IN}), STAND_IN, levels)
            columns = screen.columns(screen.along(step.direction + survey.direction({old: count})), courses) - before
            if count:
                consumed = screen.columns(survey.suspect_kernels, courses)
                columns -= count * consumed[np.arange(len(others)), [species[name] for name in others]]
            matches.append(screen.match(columns))
            found += [WrongSubstrate(step.site, old, new) for new in others]
    if found:
        yield survey.about_one("substrate", joined(matches), partial(listed, found))


def intermediates(survey: Survey) -> Iterator[Proposals]:
    steps = [step for step, _ in _as_wired(survey) if step.direction.max() > 0 and step.rate.max() > 0]
    if not steps or not survey.system.horizon:
        return
    rates, delays = np.array([step.rate for step in steps]), DELAYS * survey.system.horizon
    lags = [survey.delayed(rates, delay) for delay in delays]
    lags += [survey.delayed(survey.delayed(rates, delay / 2), delay / 2) for delay in delays]
    changes = np.stack(lags, axis=1) - rates[:, None]
    matches = [survey.screen.match_rates(step.direction.clip(0), own) for step, own in zip(steps, changes, strict=True)]

    def build(number: int, amplitude: float) -> tuple[Edit, dict]:
        step, is_chain, delay = np.unravel_index(number, (len(steps), 2, len(delays)))
        edit = (DelayChain if is_chain else Intermediate)(steps[step].site)
        return edit, {RELEASE: edit.new_species / (delays[delay] * np.clip(amplitude, 0.3, 2))}

    yield survey.about_one("intermediate", joined(matches), build, sd=0.4)


def held_species(survey: Survey) -> Iterator[Proposals]:
    """Once released, a species moves the very rates that move it, so no first order can say how well it would do."""
    places = {name: survey.states.index(name) for name in survey.network.held}
    if held := [HeldSpecies(name) for name in places if any(e[:, places[name]].any() for e in survey.screen.kernels)]:
        yield survey.unscreened("held_species", len(held), partial(listed, held))
