"""Reactions that are wired wrongly: a stoichiometry, a product, a substrate, or a skipped intermediate."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...model.edits import equation
from ...model.formula import Formula, substitute, symbols, times
from ...model.model import Model, Reaction, Species
from ...model.rewriting import may_be_negative
from ...simulation.equations import SPARE
from ..hypothesis import Edit
from ..screen import Match, joined
from ..study import Unknown
from .scene import Process, Proposals, Scene, saying

STAND_IN = "<substrate>"
DELAYS = np.array([0.02, 0.07, 0.25])  # of the time course


def _changed(side: Mapping[str, Formula], changes: Mapping[str, float]) -> dict[str, Formula]:
    counts = {**dict.fromkeys(changes, 0.0), **side}
    moved = {name: n + changes.get(name, 0.0) if isinstance(n, float) else n for name, n in counts.items()}
    return {name: count for name, count in moved.items() if count != 0}


def _rewired(scene: Scene, kind: str, process: Process, new: Reaction, sources: tuple[str, ...]) -> Edit:
    old, name = scene.model.reactions[process.name], process.name
    words = f"wrong {kind} in reaction {name}: {equation(old.reactants, old.products)} should be "
    words += equation(new.reactants, new.products) + ("" if new.rate == old.rate else " at rate {}")
    return Edit(
        kind,
        "wrong",
        (kind, name, *(tuple(sorted(side.items())) for side in (new.reactants, new.products)), new.rate),
        lambda model: replace(model, reactions={**model.reactions, name: new}),
        saying(words, new.rate),
        (name, *new.reactants, *new.products),
        sources,
        process=name,
    )


def _plain_reactions(scene: Scene) -> list[tuple[Process, np.ndarray, list[np.ndarray]]]:
    return [
        each for each in scene.processes if each[0].is_reaction and SPARE not in scene.stoichiometry(each[0].direction)
    ]


def _species(scene: Scene) -> dict[str, int]:
    """The suspects that a reaction can act on, and their places among the suspects."""
    names = [scene.states[state] for state in scene.suspects]
    return {name: place for place, name in enumerate(names) if name not in scene.model.rate_rules}


def wrong_stoichiometries(scene: Scene) -> Iterator[Proposals]:
    """One more or less of a species on either side, or another product in the place of one."""
    processes, species = _plain_reactions(scene), _species(scene)
    if not processes:
        return
    effects = scene.screen.columns(scene.suspect_kernels, np.array([rate for _, rate, _ in processes]))
    grams, overlaps = scene.screen.grams(effects)
    options: dict[str, list[tuple[int, dict[str, float], dict[str, float], float]]] = {
        "stoichiometry": [],
        "product": [],
    }
    for row, (process, _, _) in enumerate(processes):
        reaction = scene.model.reactions[process.name]
        if process.name in scene.added and may_be_negative(reaction.rate, scene.model):
            continue  # its backward term would no longer match its products
        left, right = (
            {s: n for s, n in side.items() if s in species and isinstance(n, float) and n >= 1}
            for side in (reaction.reactants, reaction.products)
        )
        absent = [name for name in species if name not in right]
        counts = options["stoichiometry"]
        is_lone = [*reaction.reactants.values(), *reaction.products.values()] == [1.0]
        steps = (1.0,) if is_lone else (1.0, -1.0)  # an empty reaction is a removal, and not valid SBML
        counts += [(row, {name: step}, {}, 1.0) for name in left for step in steps]
        counts += [(row, {}, {name: step}, 1.0) for name in right for step in steps]
        counts += [(row, {}, {name: 1.0}, 1 / scene.count) for name in absent]
        counts += [
            (row, {name: 1.0}, {}, 0.5) for name in symbols(process.rate) if name in species and name not in left
        ]
        options["product"] += [(row, {}, {old: -n, new: n}, 1.0) for old, n in right.items() for new in absent]
    for kind, found in options.items():
        if not found:
            continue
        directions = np.zeros((len(found), len(scene.suspects)))
        for number, (_, left, right, _) in enumerate(found):
            for sign, side in ((-1, left), (1, right)):
                for name, step in side.items():
                    directions[number, species[name]] += sign * step
        rows, weights = np.array([each[0] for each in found]), np.array([each[3] for each in found])
        power = np.einsum("lcij,ci,cj->lc", grams[:, rows], directions, directions).clip(0)
        match = Match(power, (overlaps[:, rows] * directions).sum(axis=2))

        def build(number: int, _: float, kind: str = kind, found: list = found) -> Edit:
            row, left, right, _ = found[number]
            process = processes[row][0]
            old = scene.model.reactions[process.name]
            new = Reaction(_changed(old.reactants, left), _changed(old.products, right), old.rate)
            return _rewired(scene, kind, process, new, scene.sources(old.rate))

        total = weights.sum() * len(scene.all_processes) / len(processes)
        yield scene.about_one(kind, match, np.log(weights / total), build)


def wrong_substrates(scene: Scene) -> Iterator[Proposals]:
    """Another species in the place of one in the rate law; a reactant is replaced in the equation too."""
    screen, species = scene.screen, _species(scene)
    found: list[tuple[Process, str, str]] = []
    matches = []
    for process, rate, kernels in _plain_reactions(scene):
        if process.name in scene.added:
            continue
        reaction, inside = scene.model.reactions[process.name], symbols(process.rate)
        before = screen.columns(kernels, rate[None])
        for old in (name for name in inside if name in scene.model.states):
            count = reaction.reactants.get(old, 0.0)
            others = [name for name in (species if count else scene.drivers[: scene.count]) if name not in inside]
            if not others or not isinstance(count, float):
                continue
            levels = scene.levels[[scene.drivers.index(name) for name in others]]
            courses = screen.trajectory.supposing(substitute(process.rate, {old: STAND_IN}), STAND_IN, levels)
            columns = (
                screen.columns(screen.along(process.direction + scene.direction([(old, count)])), courses) - before
            )
            if count:
                consumed = screen.columns(scene.suspect_kernels, courses)
                columns -= count * consumed[np.arange(len(others)), [species[name] for name in others]]
            matches.append(screen.match(columns))
            found += [(process, old, new) for new in others]
    if not found:
        return

    def build(number: int, _: float) -> Edit:
        process, old, new = found[number]
        reaction = scene.model.reactions[process.name]
        reactants = {new if name == old else name: count for name, count in reaction.reactants.items()}
        swapped = Reaction(reactants, reaction.products, substitute(reaction.rate, {old: new}))
        return _rewired(scene, "substrate", process, swapped, (old, new))

    priors = np.full(len(found), -np.log(max(len(found), len(scene.all_processes) * scene.count)))
    yield scene.about_one("substrate", joined(matches), priors, build)


def _through(name: str, intermediate: str, step: str, constant: str) -> Callable[[Model], Model]:
    def change(model: Model) -> Model:
        old = model.reactions[name]
        home = model.species[next(iter(old.products))].compartment
        release = Reaction({intermediate: 1.0}, old.products, times(constant, intermediate))
        return replace(
            model,
            species={**model.species, intermediate: Species(home, is_amount=True)},
            initial={**model.initial, intermediate: 0.0},
            reactions={**model.reactions, name: replace(old, products={intermediate: 1.0}), step: release},
        )

    return change


def intermediates(scene: Scene) -> Iterator[Proposals]:
    """A reaction's products appear only after a first-order delay."""
    (intermediate,) = scene.system.equations.aliases
    processes = [each for each in _plain_reactions(scene) if each[0].direction.max() > 0 and each[1].max() > 0]
    if not processes or intermediate in scene.model.species or not scene.system.horizon:
        return
    rates, delays = np.array([rate for _, rate, _ in processes]), DELAYS * scene.system.horizon
    lags = np.stack([scene.delayed(rates, delay) - rates for delay in delays], axis=1)
    matches = [
        scene.screen.match_rates(each[0].direction.clip(0), lag) for each, lag in zip(processes, lags, strict=True)
    ]

    def build(number: int, amplitude: float) -> Edit:
        place, delay = divmod(number, len(delays))
        process, constant = processes[place][0], scene.model.new_id("k_intermediate")
        return Edit(
            "intermediate",
            "missing",
            ("intermediate", process.name),
            _through(process.name, intermediate, scene.model.new_id("intermediate_release"), constant),
            saying(f"missing intermediate in {process.label}, which releases its products at rate {{}}", constant),
            (process.name, *process.states),
            scene.sources(process.rate),
            (Unknown(constant, 1 / delays[1], 1.2),),
            {constant: 1 / (delays[delay] * np.clip(amplitude, 0.3, 2))},
            process.name,
        )

    priors = np.full(len(processes) * len(delays), -np.log(len(scene.all_processes)))
    yield scene.about_one("intermediate", joined(matches), priors, build, sd=0.4)
