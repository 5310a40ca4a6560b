"""Missing reactions whose laws have two parts: reversible ones, and regulated ones along the likeliest directions."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, permutations, product

import numpy as np
from scipy.sparse import csr_array

from ..directions import natural_size
from ..hypothesis import Edit
from ..screen import joined
from .laws import Law, Saturation, Term, courses, new_reaction
from .plausibility import plausibility
from .scene import AMPLITUDE_SD, Proposals, Scene

MOST_DIRECTIONS = 3
REVERSIBLE, REGULATED = 0.15, 0.04  # shares of the missing reactions


@lru_cache(maxsize=64)
def _reversible(size: int, n: int) -> tuple[list[Law], np.ndarray, np.ndarray, np.ndarray]:
    """Laws, and each candidate's forward and backward one, stoichiometry over the suspects, and log prior."""
    one = range(size)
    pairs, ordered, threes = list(combinations(one, 2)), list(permutations(one, 2)), n * (n - 1) * (n - 2)
    # Each member: the factors of its forward rate, whether those are reactants, and its product.
    forms: list[tuple[float, float, list[tuple[tuple[int, ...], bool, int]]]] = [
        (0.25, n * (n - 1) / 2, [((a,), True, b) for a, b in pairs]),
        (0.05, n * (n - 1), [((a, a), True, b) for a, b in ordered]),
        (0.3, threes / 2, [(pair, True, c) for pair in pairs for c in one if c not in pair]),
        (0.1, threes, [((a, a, b), True, c) for a, b in ordered for c in one if c not in (a, b)]),
        (0.1, n, [((), False, b) for b in one]),
        (0.2, n * (n - 1), [((e,), False, b) for e, b in ordered]),
    ]
    found = [(*member, share / count) for share, count, members in forms for member in members]
    places = {
        left: place for place, left in enumerate(dict.fromkeys([*((a,) for a in one), *(each[0] for each in found)]))
    }
    directions = np.zeros((len(found), size))
    for row, (left, is_used, made, _) in enumerate(found):
        directions[row] -= is_used * np.bincount(np.array(left, int), minlength=size)
        directions[row, made] += 1
    law = np.array([(places[left], made) for left, _, made, _ in found])
    return [Law(left) for left in places], law, directions, np.log([REVERSIBLE * each[3] for each in found])


def reversible_reactions(scene: Scene) -> Iterator[Proposals]:
    """A <-> B, binding, and synthesis with decay. Near equilibrium, neither half alone looks like the net flux."""
    plain, law, directions, log_priors = _reversible(len(scene.suspects), scene.count)
    laws = [each.renumbered(scene.suspects.tolist()) for each in plain]
    rates = courses(scene, laws)
    effects = scene.screen.columns(scene.suspect_kernels, rates)  # (law, suspect, measurement)
    centres = natural_size(directions, scene.natural[scene.suspects])[:, None] / scene.mean(rates)[law]
    rows, moved = np.nonzero(directions)
    shape = (2 * len(law), effects.shape[0] * effects.shape[1])
    where = (2 * rows[:, None] + [0, 1]).ravel(), (law[rows] * effects.shape[1] + moved[:, None]).ravel()
    sums = csr_array(((directions[rows, moved, None] * centres[rows] * [1, -1]).ravel(), where), shape)
    columns = (sums @ effects.reshape(shape[1], -1)).reshape(len(law), 2, -1)
    grams, overlaps = scene.screen.grams(columns)
    grams = np.nan_to_num(grams, posinf=0.0, neginf=0.0) + 1e-4 * np.eye(2)
    (a, b), (_, d) = np.moveaxis(grams, (2, 3), (0, 1))
    determinant = np.maximum(a * d - b * b, 1e-12 * a * d)
    sizes = np.stack([d * overlaps[..., 0] - b * overlaps[..., 1], a * overlaps[..., 1] - b * overlaps[..., 0]], axis=2)
    sizes = np.where(sizes > 0, sizes / determinant[..., None], np.nan)
    wide = (AMPLITUDE_SD * sizes) ** 2
    volume = 1 + a * wide[..., 0] + d * wide[..., 1] + determinant * wide.prod(axis=2)
    occam = -0.5 * ((np.log(sizes) / AMPLITUDE_SD) ** 2).sum(axis=2) - 0.5 * np.log(volume)
    scores, levels = scene.screen.score((sizes * overlaps).sum(axis=2), occam)

    def build(number: int, _: float) -> Edit:
        constants = sizes[levels[number], number] * centres[number]
        terms = [Term(laws[each], *rest) for each, *rest in zip(law[number], centres[number], constants, strict=True)]
        return new_reaction(scene, "reaction", scene.among_suspects(directions[number]), terms)

    priors = plausibility(scene, directions, log_priors)
    yield Proposals("reaction", scores, priors, np.ones(len(law)), build)


@lru_cache(maxsize=64)
def _regulated_laws(reactants: tuple[int, ...], suspects: tuple[int, ...], count: int) -> list[Law]:
    drivers = [each for each in range(count) if each not in reactants]
    if reactants:
        bases = [Law(reactants)] + [Law((), (Saturation(reactants[0], half),)) for half in (0.1, 0.4, 1.5)]
    else:  # production under two regulators
        bases = [Law((each,)) for each in suspects]
        bases += [Law((), (Saturation(each, 0.5, hill),)) for each in suspects for hill in (2.0, -2.0)]
    shapes = product(
        drivers, (0.05, 0.15, 0.5, 1.5) if reactants else (0.3, 1.5), (1.0, -1.0, -2.0) if reactants else (-2.0,)
    )
    return [
        Law(base.factors, (*base.saturations, Saturation(*shape)))
        for shape, base in product(shapes, bases)
        if shape[0] not in base.drivers
    ]


def regulated_reactions(scene: Scene) -> Iterator[Proposals]:
    """Mass action or Michaelis-Menten, times an activator's or an inhibitor's Hill function."""
    located = [each for each in scene.located.directions[: 2 * MOST_DIRECTIONS] if np.count_nonzero(each) <= 2]
    distinct = list({each.tobytes(): each for each in located}.values())[:MOST_DIRECTIONS]
    found: list[tuple[np.ndarray, Law]] = []
    matches, centres, priors, suspects = [], [], [], tuple(scene.suspects.tolist())
    for direction in (sign * each for each in distinct for sign in (1, -1) if not each[scene.count :].any()):
        reactants = tuple(np.flatnonzero(direction < 0).tolist())
        if len(reactants) > 1 or not (laws := _regulated_laws(reactants, suspects, len(scene.drivers))):
            continue
        rates = courses(scene, laws)
        matches.append(scene.screen.match_rates(direction, rates))
        centres.append(natural_size(direction, scene.natural) / scene.mean(rates))
        choices = scene.count ** np.count_nonzero(direction) * len(laws) / 4  # the half levels are fitted, not chosen
        priors.append(np.full(len(laws), np.log(REGULATED / 3 / choices)))
        found += [(direction, law) for law in laws]
    if not found:
        return
    sizes = np.concatenate(centres)

    def build(number: int, k: float) -> Edit:
        direction, law = found[number]
        return new_reaction(scene, "reaction", scene.stoichiometry(direction), [Term(law, sizes[number], k)])

    yield scene.any_size("reaction", joined(matches), sizes, np.concatenate(priors), build)
