"""Missing parts of an existing rate: an activator or inhibitor, a term, or the reverse step."""

from collections.abc import Iterator

import numpy as np

from ...model.formula import Formula, divide, is_call, minus, plus, power, substitute, times
from ..directions import natural_size
from ..hypothesis import Edit
from ..screen import joined
from ..study import Unknown
from .plausibility import SELF_REGULATION
from .rewrite import rewrite
from .scene import AMPLITUDE_SD, Process, Proposals, Scene
from .surgery import parts

STRENGTH, STRENGTH_SD = 1.5, 1.0  # of a regulator at its typical level: log-normal
STRENGTHS = np.array([0.3, 1.2, 5.0])


def regulators(scene: Scene) -> Iterator[Proposals]:
    """The whole rate times 1 + k x, 1 / (1 + k x) or k x / (1 + k x)."""
    processes, drivers = scene.processes, len(scene.drivers)
    if not processes:
        return
    relative = np.abs(scene.levels) / scene.typical[:, None]
    scaled = (STRENGTHS[:, None, None] * relative).reshape(-1, scene.grid.size)
    shapes = np.vstack([relative, -scaled / (1 + scaled), -1 / (1 + scaled)])
    match = joined([scene.screen.match(scene.screen.columns(kernels, shapes * rate)) for _, rate, kernels in processes])
    power, overlap = (each.reshape(2, len(processes), -1, drivers) for each in match)
    count = len(STRENGTHS)
    is_own = np.array([[name in process.states for name in scene.drivers] for process, _, _ in processes])
    prior = np.log(np.where(is_own, SELF_REGULATION, 1.0) / (len(scene.all_processes) * drivers))[:, None]

    def edit(role: str, number: int, amplitude: float) -> Edit:
        place, level, driver = np.unravel_index(number, (len(processes), 1 if role == "activator" else count, drivers))
        process, name, constant = processes[place][0], scene.drivers[driver], scene.model.new_id("k_regulator")
        strength = amplitude if role == "activator" else STRENGTHS[level] * np.clip(amplitude, 0.2, 2)
        effect = times(constant, name)
        top = times(process.rate, {"activator": plus(1.0, effect), "inhibitor": 1.0}.get(role, effect))
        rate = top if role == "activator" else divide(top, plus(1.0, effect))
        typical = scene.typical[driver]
        unknown, start = Unknown(constant, STRENGTH / typical, STRENGTH_SD), {constant: strength / typical}
        words = f"missing {role} {name} of"
        return rewrite(
            "regulation", "missing", process, (role, name), rate, words, scene.sources(name), [unknown], start
        )

    for role, share, levels in (
        ("activator", 0.5, slice(0, 1)),
        ("inhibitor", 0.5, slice(1, 1 + count)),
        ("essential activator", 0.05, slice(1 + count, None)),
    ):
        part = type(match)(power[:, :, levels].reshape(2, -1), overlap[:, :, levels].reshape(2, -1))
        priors = np.broadcast_to(prior + np.log(share), power[0, :, levels].shape).ravel()

        def build(number: int, amplitude: float, role: str = role) -> Edit:
            return edit(role, number, amplitude)

        if role == "activator":
            yield scene.any_size("regulation", part, np.full(len(priors), STRENGTH), priors, build)
        else:
            yield scene.about_one("regulation", part, priors, build, sd=0.4)


def reverse_steps(scene: Scene) -> Iterator[Proposals]:
    """Mass action from the products back to the reactants."""
    found = []
    for process, _, kernels in scene.processes:
        reaction = scene.model.reactions.get(process.name) if process.is_reaction else None
        if reaction and reaction.reactants and reaction.products:
            law = times(*(power(name, count) for name, count in reaction.products.items()))
            found.append((process, times(scene.model.volume(process.states[0]), law), kernels))
    if not found:
        return
    courses = scene.evaluate(law for _, law, _ in found)
    columns = np.vstack(
        [scene.screen.columns(each[2], -course[None]) for each, course in zip(found, courses, strict=True)]
    )
    forward = scene.mean(scene.evaluate(process.rate for process, _, _ in found))
    natural = natural_size(np.array([-process.direction for process, _, _ in found]), scene.natural)
    centres = np.sqrt(natural * np.maximum(forward, natural)) / scene.mean(courses)

    def build(number: int, k: float) -> Edit:
        (process, law, _), constant = found[number], scene.model.new_id("k_reverse")
        rate, unknown = (
            minus(process.rate, times(constant, law)),
            Unknown(constant, centres[number], 1.3 * AMPLITUDE_SD),
        )
        words = "missing reverse step of"
        return rewrite("reverse", "missing", process, (), rate, words, scene.sources(law), [unknown], {constant: k})

    priors = np.full(len(found), -np.log(len(scene.all_processes)))
    yield scene.any_size("reverse", scene.screen.match(columns), centres, priors, build)


def missing_terms(scene: Scene) -> Iterator[Proposals]:
    """One more term, a constant or in proportion to a driver, in a sum inside a rate law."""
    sums: list[tuple[Process, Formula, Formula, list[np.ndarray]]] = []
    for process, _, kernels in scene.processes:
        inner = [
            (part, put) for part, put in parts(process.rate) if is_call(part, "plus", "minus") or part is process.rate
        ]
        sums += [(process, part, put("<sum>"), kernels) for part, put in inner[:4]]
    if not sums:
        return
    sizes = scene.mean(scene.evaluate(part for _, part, _, _ in sums)) + 1e-100
    nudged = [_with(law, plus(part, 1e-4 * float(size))) for (_, part, law, _), size in zip(sums, sizes, strict=True)]
    slopes = 1e4 * (scene.evaluate(nudged) - scene.evaluate(each[0].rate for each in sums))
    shapes = np.vstack([scene.levels / scene.typical[:, None], np.ones(scene.grid.size)])
    columns = [scene.screen.columns(each[3], shapes * slope) for each, slope in zip(sums, slopes, strict=True)]
    priors = np.log(np.append(np.full(len(scene.drivers), 0.7 / len(scene.drivers)), 0.3))
    priors = np.tile(priors, (len(sums), 1)) - np.log(len(sums) * len(scene.all_processes) / len(scene.processes))
    for row, (process, part, _, _) in enumerate(sums):
        if part is process.rate and process.direction.min() < 0:
            priors[row] = -np.inf  # it would consume a reactant that is not there

    def build(number: int, amplitude: float) -> Edit:
        place, driver = divmod(number, len(shapes))
        (process, part, law, _), constant = sums[place], scene.model.new_id("k_term")
        factor, typical = (scene.drivers[driver], scene.typical[driver]) if driver < len(scene.drivers) else (1.0, 1.0)
        unknown = Unknown(constant, sizes[place] / typical, 1.5)
        rate, start = _with(law, plus(part, times(constant, factor))), {constant: amplitude * unknown.centre}
        sources = scene.sources(factor)
        return rewrite(
            "missing_term", "missing", process, (part, factor), rate, "missing term in", sources, [unknown], start
        )

    match = joined([scene.screen.match(each) for each in columns])
    yield scene.any_size("missing_term", match, np.ones(priors.size), priors.ravel(), build)


def _with(law: Formula, part: Formula) -> Formula:
    return substitute(law, {"<sum>": part})
