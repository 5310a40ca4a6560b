"""What should not be there: a reaction, a regulator or term of a rate law, or a rate's order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...model.edits import equation, remove_reaction
from ...model.formula import Call, Formula, divide, power, substitute, symbols, text, times
from ..hypothesis import Edit
from ..screen import Match, joined
from ..study import Unknown
from .rewrite import rewrite
from .scene import Process, Proposals, Scene, saying
from .surgery import Cut, cuts

RESCALING_SD = 1.0  # of the constant that stands in for a removed factor, about that factor's mean


def removals(scene: Scene) -> Iterator[Proposals]:
    processes = [each for each in scene.all_processes if each.name not in scene.added]
    if not processes:
        return
    rates = scene.evaluate(each.rate for each in processes)
    screen = scene.screen
    columns = [
        screen.columns(screen.along(each.direction), -rate[None]) for each, rate in zip(processes, rates, strict=True)
    ]

    def build(number: int, _: float) -> Edit:
        process = processes[number]
        edit = rewrite("removal", "wrong", process, (), 0.0, "", scene.sources(process.rate))
        if not process.is_reaction:
            return replace(edit, words=saying(f"wrong term {{}} in {process.label}", process.rate))
        reaction = scene.model.reactions[process.name]
        words = f"wrong reaction {process.name}: {equation(reaction.reactants, reaction.products)} at rate {{}}"
        return replace(
            edit, change=lambda model: remove_reaction(model, process.name), words=saying(words, process.rate)
        )

    priors = np.full(len(processes), -np.log(len(processes)))
    yield scene.about_one("removal", screen.match(np.vstack(columns)), priors, build)


def wrong_terms(scene: Scene) -> Iterator[Proposals]:
    """A factor is tried both plainly dropped, as suits one without units, and replaced by a new constant."""
    found: list[tuple[Process, Cut, float | None]] = []
    matches: list[Match] = []
    weights: list[float] = []
    varying = {*scene.drivers, *scene.model.rules}
    for process, rate, kernels in scene.processes:
        options = [] if process.name in scene.added else list(cuts(process.rate, varying))
        courses, seen, changes = scene.evaluate(cut.rate for cut in options), [rate, 0 * rate], []
        for cut, course in zip(options, courses, strict=True):
            lost = set(symbols(process.rate)) - set(symbols(cut.rate))
            is_new = np.abs(np.array(seen) - course).max(axis=1).min() > 1e-7 * np.abs(rate).max()
            if not is_new or (process.is_reaction and cut.is_factor and lost.intersection(process.reactants)):
                continue  # a reaction that ignored its reactant would run it below zero
            seen.append(course)
            ratio = float(scene.mean(rate) / scene.mean(course))
            weight = 3.0 if scene.sources(cut.removed) else 0.3
            for scale in (None, ratio) if cut.is_factor and 0 < ratio < np.inf else (None,):
                found.append((process, cut, scale))
                changes.append(course * (scale or 1.0) - rate)
                weights.append(weight * (0.15 if scale else 1.0 if cut.is_factor else 0.5))
        if changes:
            matches.append(scene.screen.match(scene.screen.columns(kernels, np.array(changes))))
    if not found:
        return

    def build(number: int, _: float) -> Edit:
        (process, cut, scale), constant = found[number], scene.model.new_id("k_rescaled")
        unknowns = [] if scale is None else [Unknown(constant, scale, RESCALING_SD)]
        rate = times(*(each.name for each in unknowns), cut.rate)
        words = f"wrong {'factor' if cut.is_factor else 'term'} {text(cut.removed)} in"
        detail = (cut.rate, scale is None)
        return rewrite("wrong_term", "wrong", process, detail, rate, words, scene.sources(cut.removed), unknowns)

    total = max(sum(weights) * len(scene.all_processes) / len(scene.processes), len(scene.all_processes) / 2)
    yield scene.about_one("wrong_term", joined(matches), np.log(np.array(weights) / total), build)


def _to_order(rate: Formula, name: str, level: float, order: Formula) -> Formula:
    return substitute(rate, {name: times(level, power(divide(Call("abs", (name,)), level), order))})


def wrong_orders(scene: Scene) -> Iterator[Proposals]:
    """A driver's exponent, throughout a law: the order of mass action, or a Hill coefficient."""
    levels = {name: float(f"{level:.2g}") for name, level in zip(scene.drivers, scene.typical, strict=True)}
    found, matches = [], []
    for process, rate, kernels in scene.processes:
        own = [(process, name, order) for name in symbols(process.rate) if name in levels for order in (0.5, 2.0)]
        if own:
            courses = scene.evaluate(_to_order(process.rate, name, levels[name], order) for _, name, order in own)
            matches.append(scene.screen.match(scene.screen.columns(kernels, courses - rate)))
            found += own
    if not found:
        return

    def build(number: int, amplitude: float) -> Edit:
        process, name, order = found[number]
        exponent, constant = scene.model.new_id("order_factor"), scene.model.new_id("k_rescaled")
        rate = times(constant, _to_order(process.rate, name, levels[name], exponent))
        unknowns = [Unknown(exponent, order, 0.4), Unknown(constant, 1.0, RESCALING_SD)]
        start = {exponent: order ** float(np.clip(amplitude, 0.3, 1.5))}
        words = f"wrong order in {name} of"
        return rewrite("order", "wrong", process, (name, order), rate, words, scene.sources(name), unknowns, start)

    priors = np.full(len(found), -np.log(len(found) * len(scene.all_processes) / len(scene.processes)))
    yield scene.about_one("order", joined(matches), priors, build, sd=0.5)
