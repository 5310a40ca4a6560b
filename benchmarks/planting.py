"""Planted cases in the format of the shared suites, for planted.py and supplement.py. `faults.py` has the kinds.

Data and truth come from plain roadrunner runs of the two SBML files, so they do not rest on the product's simulator.
"""

import importlib.util
import sys
import tarfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import roadrunner

from sbml_bden import InputError, biomodels, perturb, read_model
from sbml_bden.model.model import Model

VISIBLE = 30.0  # the noise-free chi-square from which the data can show a fault
FINE = 61  # points of a course from which sizes and signs are taken
ATTEMPTS = 12  # at a visible fault, in one model

Start = dict[str, float]


def scorer(shared: Path) -> ModuleType:
    """The suites' own score.py."""
    spec = importlib.util.spec_from_file_location("score", shared / "score.py")
    module = sys.modules["score"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Plain:
    """A model's SBML in roadrunner."""

    def __init__(self, model: Model) -> None:
        roadrunner.Logger.disableLogging()
        self.model, self.sbml = model, perturb.write_sbml(replace(model, changes=()))  # the file must not tell
        self.runner = _loaded(self.sbml)

    def symbol(self, name: str) -> str:
        return f"[{name}]" if name in self.model.species and not self.model.species[name].is_amount else name

    def course(self, names: Sequence[str], horizon: float, points: int, start: Start | None = None) -> np.ndarray:
        """(time, name)."""
        self._set(start or {})
        values = np.array(self.runner.simulate(0, horizon, points, [self.symbol(name) for name in names]))
        if not np.isfinite(values).all():
            raise RuntimeError("the course is not finite")
        return values

    def slopes(self, names: Sequence[str], course: pd.DataFrame) -> np.ndarray:
        """d(name)/dt with the states set to each row of `course`: (time, name)."""
        rows = []
        for time, row in zip(course.index, course.to_dict("records"), strict=True):
            self._set({name: value for name, value in row.items() if name in self.model.initial})
            self.runner.model.setTime(time)
            rows.append([self.runner[f"{self.symbol(n)}'"] if n in self.model.states else 0.0 for n in names])
        return np.array(rows)

    def _set(self, values: Start) -> None:
        self.runner.resetAll()
        for name, value in values.items():
            self.runner[self.symbol(name)] = value


@lru_cache(maxsize=32)
def _loaded(sbml: str) -> roadrunner.RoadRunner:
    return roadrunner.RoadRunner(sbml)


@dataclass(frozen=True)
class System:
    name: str
    model: Model
    horizon: float
    observed: tuple[str, ...]
    course: pd.DataFrame  # the states, indexed by time

    @classmethod
    def of(cls, name: str, model: Model, horizon: float, observed: Sequence[str]) -> "System":
        values = Plain(model).course(model.states, horizon, FINE)
        return cls(name, model, horizon, tuple(observed), _table(values, horizon, model.states))


def _table(values: np.ndarray, horizon: float, names: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(values, np.linspace(0, horizon, len(values)), list(names))


def bundled(name: str) -> System:
    entry = biomodels.load(name)
    return System.of(name, entry.model, entry.horizon, entry.observables)


def corpus_systems(folder: Path, rng: np.random.Generator) -> Iterator[System]:
    """Reaction networks of 3 to 10 states that move from their own start, in random order, with all states observed."""
    table = pd.read_csv(folder / "corpus.tsv", sep="\t").query("roadrunner_simulates == 1 and 3 <= ode_states <= 10")
    features = ["rate_rules", "initial_assignments", "events", "delays", "fast_reactions", "varying_compartments"]
    names = table.loc[~table[[*features, "variable_stoichiometry"]].any(axis=1), "id"]
    with tarfile.open(folder / "corpus.tar.xz") as archive:
        wanted = (each for each in archive if Path(each.name).stem in set(names))
        texts = {Path(each.name).stem: archive.extractfile(each).read().decode() for each in wanted}
    for name in rng.permutation(names):
        try:
            model = read_model(texts[name])
            system = System.of(str(name), model, _horizon(Plain(model)), model.states)
        except (InputError, RuntimeError):
            continue
        peaks = system.course.max()
        if (system.course.min() > -1e-6 * peaks).all() and (system.course.std() > 0.1 * peaks).mean() > 0.5:
            yield system


def _horizon(plain: Plain) -> float:
    """The first power of two at which the courses bend, in that lines through ten points miss them by 1 %."""
    for horizon in 2.0 ** np.arange(-3, 15):
        values = plain.course(plain.model.states, horizon, 91)
        lines = np.array([np.interp(range(91), range(0, 91, 10), column[::10]) for column in values.T]).T
        if np.median(np.abs(lines - values).mean(axis=0) / (np.abs(values).max(axis=0) + 1e-300)) > 0.01:
            return float(horizon)
    raise RuntimeError("the model hardly moves")


def _same(model: Model) -> Model:
    return model


@dataclass(frozen=True)
class Fault:
    """How the true model, and the given one, differ from a system's."""

    verdict: str
    place: str  # the reaction, constant or state that it edits; two faults need different ones
    sources: tuple[str, ...] = ()
    true: Callable[[Model], Model] = _same
    given: Callable[[Model], Model] = _same


Kind = Callable[[System, np.random.Generator], "Fault | None"]  # None if the model has no place for it


@dataclass(frozen=True)
class Design:
    points: int
    conditions: int
    noise: float  # the sd, as a share of each observable's mean size
    constants_error: float = 0.0  # the sd of the logarithm of each rate constant in the given model


def plant(system: System, kinds: Sequence[Kind], label: str, design: Design, rng: np.random.Generator) -> dict | None:
    """One case with a fault of each of `kinds`; None if no attempt gives one that runs and that the data can show."""
    for _ in range(ATTEMPTS):
        faults = [kind(system, rng) for kind in kinds]
        if None in faults or len({fault.place for fault in faults}) < len(faults):
            continue
        try:
            if case := _case(system, faults, label, design, rng):
                return case
        except (InputError, RuntimeError):
            continue
    return None


def _edited(system: System, edits: Sequence[Callable[[Model], Model]]) -> Model:
    return reduce(lambda model, edit: edit(model), edits, system.model)


def _start(system: System, names: Sequence[str], rng: np.random.Generator) -> Start:
    """Each state off by a log-normal factor; half of those that start empty get up to 30 % of their mean."""
    first, mean = system.course.iloc[0], system.course.mean().clip(lower=0)
    filled = {name: rng.integers(2) * rng.uniform(0, 0.3) * mean[name] for name in names}
    return {name: float(f"{first[name] * rng.lognormal(0, 0.5) or filled[name]:.6g}") for name in names}


def rate_constants(model: Model) -> list[str]:
    used = dict.fromkeys(name for each in model.reactions.values() for name in model.depends_on(each.rate))
    others = {*model.species, *model.compartments}
    return [name for name in used if name not in others and isinstance(value := model.initial[name], float) and value]


def _case(system: System, faults: Sequence[Fault], label: str, design: Design, rng: np.random.Generator) -> dict | None:
    true = Plain(_edited(system, [fault.true for fault in faults]))
    given = Plain(_edited(system, [fault.given for fault in faults]))
    species = [name for name in true.model.states if name in given.model.initial]
    observed = [name for name in system.observed if name in given.model.initial or name in given.model.rules]
    # A start that set a wrong initial value would hide it.
    misplaced = {name: true.model.initial[name] != given.model.initial[name] for name in species}
    starts = [_start(system, [name for name in species if not misplaced[name]], rng) for _ in range(5)]
    seen, unseen = [{}, *starts[: design.conditions - 1]], starts[2:]

    def courses(plain: Plain, starts: list[Start], points: int) -> np.ndarray:
        return np.concatenate([plain.course(observed, system.horizon, points, start) for start in starts])

    exact, target = courses(true, seen, design.points), courses(true, unseen, 31)
    sd = design.noise * np.abs(exact).mean(axis=0)
    if not sd.all() or not np.abs(target).mean(axis=0).all():
        return None

    @np.errstate(over="ignore")  # a faulty model may explode
    def visibility(plain: Plain) -> float:
        miss = (courses(plain, unseen, 31) - target) / np.abs(target).mean(axis=0)
        chi2 = float((((courses(plain, seen, design.points) - exact) / sd) ** 2).sum())
        return chi2 if np.sqrt((miss**2).mean()) > design.noise else 0.0

    # Each fault must show with the others mended, unless it is one of several hidden species.
    alone = [
        Plain(_edited(system, [each.given if each is fault else each.true for each in faults]))
        for fault in (faults if len(species) == len(system.model.states) else ())
    ]
    shown, whole = [visibility(plain) for plain in alone], visibility(given)
    if faults and min([*shown, whole]) < VISIBLE:
        return None
    verdict = faults[int(np.argmax(shown or [0]))].verdict if faults else "none"
    course = _table(true.course(true.model.states, system.horizon, FINE), system.horizon, true.model.states)
    targets = {}
    for plain, fault in zip(alone or [given], faults, strict=False):
        targets |= _targets(true, plain, species, course, -1 if fault.verdict == "wrong" else 1)
    targets |= {n: 1 if true.model.initial[n] > given.model.initial[n] else -1 for n in species if misplaced[n]}
    if faults and not targets:
        return None
    if design.constants_error:
        values = given.model.initial
        rough = {name: values[name] * rng.lognormal(0, design.constants_error) for name in rate_constants(given.model)}
        given = Plain(replace(given.model, initial={**values, **rough}))
        courses(given, seen, design.points)

    labels = [f"c{number}" for number in range(design.conditions)]
    index = [labels, np.linspace(0, system.horizon, design.points), observed]
    data = pd.MultiIndex.from_product(index, names=["condition", "time", "observable"]).to_frame(index=False)
    data["value"], data["sd"] = (exact + sd * rng.standard_normal(exact.shape)).ravel(), np.tile(sd, len(exact))
    truth = {"system": system.name, "kind": label, "verdict": verdict, "noise": design.noise}
    truth |= {"parameter_error": design.constants_error, "visibility": round(whole, 1), "species": species}
    truth |= {"targets": targets, "sources": [name for fault in faults for name in fault.sources]}
    truth |= {"observed": observed, "horizon": system.horizon, "unseen": unseen, "hidden_input": {}}
    truth["planted"] = {"true": true.model.changes, "given": given.model.changes}
    case = {"truth": truth, "model.xml": given.sbml, "true.xml": true.sbml}
    if design.conditions == 1:
        return case | {"data.csv": data.drop(columns="condition").to_csv(index=False)}
    conditions = pd.DataFrame(seen, pd.Index(labels, name="condition"))
    return case | {"data.csv": data.to_csv(index=False), "conditions.csv": conditions.to_csv()}


def _targets(true: Plain, given: Plain, species: list[str], course: pd.DataFrame, way: int) -> dict[str, int]:
    """The states whose slope differs along the true course, with the sign of `way` times the difference."""
    slopes = true.slopes(species, course)
    hidden = slopes - given.slopes(species, course)
    differs = np.abs(hidden).max(axis=0) > 1e-6 * np.abs(slopes).max(axis=0)
    return {name: way * (1 if hidden[:, n].sum() > 0 else -1) for n, name in enumerate(species) if differs[n]}
