"""The conditions of a problem, from the measurements' own columns and the table of conditions."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..model.formula import Formula, substitute, symbols
from ..model.model import Model
from ..model.rewriting import formulas
from .conditions import DEFAULT, EVERY, MAX_CONDITIONS, REST, Plan, Plans, match
from .doses import Dose, dose_settings, repeats_model
from .measurements import Entries
from .periods import changing_ids, reads_course
from .problem import Condition, Period

OWN = "<own>"  # a rest at the model's own values
_YES, _NO = ("yes", "y", "true", "1", "x", "+"), ("no", "n", "false", "0")


class Experiment(NamedTuple):
    """The measurements that agree in all of this are simulated together."""

    label: str  # in the column or the table of conditions; "" if there is none
    rest: str  # the label of the condition in which it first comes to rest, or OWN; "" if none
    doses: tuple[tuple[str, Formula], ...]  # by the id, or by the word that the table of conditions borrows


def group(
    entries: Entries, plans: Plans, model: Model, inputs: Collection[str], problems: list[str]
) -> tuple[dict[Experiment, str], np.ndarray]:
    """The name of each experiment, and each measurement's index among them. `inputs` are the measured inputs' ids."""
    rests = _rests(entries.source, entries.rest, plans, problems)
    rests |= _rests(plans.source, [plan.rest for plan in plans.named.values()], plans, problems)
    labels = _labels(entries.condition, plans, set(rests.values()), problems)
    if problems:
        return {}, np.zeros(0, int)
    label = [labels[word] for word in entries.condition]
    is_resting = any(rests.values()) or any(REST in plan.changes for plan in plans.named.values())
    # After a rest, a state's own initial value is no mere repetition: it sets the state back.
    columns = [
        dose
        for dose in entries.doses
        if dose.key not in inputs and (is_resting and dose.key in model.states or not repeats_model(dose, plans, model))
    ]
    given, shown = _doses(columns, label, entries, plans, model, problems)

    names: dict[Experiment, str] = {}
    experiments = []
    for name, cell, settings, words in zip(label, entries.rest, given, shown, strict=True):
        own, planned = rests.get(cell, ""), rests.get(plan_of(plans, name).rest, "")
        if (own and planned not in ("", own)) or ((own or planned) and REST in plan_of(plans, name).changes):
            problems.append(f"{plans.source}: {name or DEFAULT} is given two rests before the start; keep one")
        experiments.append(Experiment(name, own or planned, tuple(settings.items())))
        names.setdefault(experiments[-1], ", ".join(filter(None, [name, *words])) or DEFAULT)
    if len(names) > MAX_CONDITIONS:
        problems.append(f"the measurements have {len(names):,} conditions; the limit is {MAX_CONDITIONS:,}")
    uses, position = Counter(names.values()), {each: place for place, each in enumerate(names)}
    for each in (each for each, name in names.items() if uses[name] > 1 and each.rest):
        names[each] += f" after {'rest' if each.rest == OWN else each.rest}"
    return names, np.array([position[each] for each in experiments])


def _doses(
    columns: Sequence[Dose], label: Sequence[str], entries: Entries, plans: Plans, model: Model, problems: list[str]
) -> tuple[list[dict[str, Formula]], list[list[str]]]:
    """For each measurement: what its doses set, and words for those that tell it from others with its `label`."""
    rows: dict[str, list[int]] = {}
    for row, each in enumerate(label):
        rows.setdefault(each, []).append(row)
    given: list[dict[str, Formula]] = [{} for _ in label]
    shown: list[list[str]] = [[] for _ in label]
    for dose, (name, own) in product(columns, rows.items()):
        values = dose_settings(dose, own, entries.series, entries.time, plan_of(plans, name), model, problems)
        varies = len(set(values)) > 1
        for row, value in zip(own, values, strict=False):
            given[row][dose.key] = value
            shown[row] += [f"{dose.key} = {dose.shown[row]}"] * varies
    return given, shown


def plan_of(plans: Plans, label: str) -> Plan:
    return plans.named.get(label) or plans.named.get(EVERY) or Plan()


def _rests(source: str, cells: Sequence[str], plans: Plans, problems: list[str]) -> dict[str, str]:
    """What each cell of a pre-equilibration column means. A condition's name comes before a yes or a no."""
    words = [word for word in dict.fromkeys(cells) if word]
    named = match(words, plans.named, "", "", [])
    plain = {word: OWN * (word.lower() in _YES) for word in words if word.lower() in (*_YES, *_NO)}
    unknown = [word for word in words if word not in named and word not in plain]
    match(unknown, plans.named, f"{source}, pre-equilibration", "the table of conditions", problems)
    for name in named.values():
        if plans.named[name].changes.keys() - {REST}:
            problems.append(f"{plans.source}: {name} is a pre-equilibration, so its row can have no time")
    return plain | named


def _labels(words: Sequence[str], plans: Plans, rests: Collection[str], problems: list[str]) -> dict[str, str]:
    """From each word in the measurements' condition column to its name in the table of conditions."""
    words = list(dict.fromkeys(words))
    if not plans.named.keys() - {EVERY}:
        return {word: word for word in words}
    if words != [""]:
        return match(words, plans.named, "the measurements", "the table of conditions", problems)
    others = [name for name in plans.named if name not in rests]
    if len(others) > 1:
        problems.append("there are several conditions, so the measurements need a column called condition")
    return {"": next(iter(others), "")}


def check_differences(experiments: Mapping[Experiment, str], plans: Plans, problems: list[str]) -> None:
    """Conditions that no table describes must differ in their doses or their rest."""
    counts = Counter(each._replace(label="") for each in experiments)
    alike = [name for each, name in experiments.items() if counts[each._replace(label="")] > 1]
    if alike and not plans.named.keys() - {EVERY}:
        problems.append(
            f"the measurements have the conditions {', '.join(alike[:8])}, but nothing says how they differ; "
            "give a table of conditions, or rename that column replicate"
        )


def condition(name: str, experiment: Experiment, plans: Plans, start: float, model: Model) -> Condition:
    plan, changing = plan_of(plans, experiment.label), changing_ids(model)
    borrowed = {word: value for word, value in experiment.doses if word in plans.borrowed}

    def filled(*parts: Mapping[str, Formula]) -> dict[str, Formula]:
        return {target: substitute(formula, borrowed) for part in parts for target, formula in part.items()}

    first = filled(plan.changes.get(start, {}), {word: each for word, each in experiment.doses if word not in borrowed})
    periods = tuple(Period(time, filled(each)) for time, each in sorted(plan.changes.items()) if time > start and each)
    if REST in plan.changes:  # its constants stay until a later row changes them
        before = filled(plan.always, plan.changes[REST])
        kept = {target: value for target, value in before.items() if target not in changing}
    elif experiment.rest:  # what the condition leaves blank has the model's value, as a boundary species must be told
        other = plans.named.get(experiment.rest, Plan())
        before, first = filled(other.always, other.changes.get(REST, {})), filled(plan.always) | first
        kept = {each: model.initial[each] for each in before if each in model.species and each not in changing}
    else:
        return Condition(name, filled(plan.always) | first, None, start, periods)
    if any(target in symbols(value) or reads_course(model, value) for target, value in first.items()):
        first, periods = {}, (Period(start, first), *periods)  # `A + 10` adds to the A that the rest has left
    return Condition(name, kept | first, before, start, periods, clock_waits=True)


def check_effects(
    conditions: Sequence[Condition], model: Model, observed: Collection[str], problems: list[str]
) -> None:
    """What only gives an initial value has no effect once the run is under way."""
    running = {name for where, each in formulas(model) if not where.startswith("The initial") for name in symbols(each)}
    gives = {name: target for target, formula in model.initial.items() for name in symbols(formula)}
    idle = gives.keys() - {*running, *observed, *model.states, *model.compartments}
    changing = changing_ids(model)
    for each in conditions:
        late = [name for period in each.periods for name in period.settings if name in idle]
        for name in idle.intersection(each.settings) if each.before is not None else ():
            before = (each.before or {}).get(name, model.initial[name])
            late += [name] * (gives[name] in changing - each.settings.keys() and each.settings[name] != before)
        problems += [
            f"{name} only gives the initial value of {gives[name]}, so it has no effect once an experiment is under "
            f"way; change {gives[name]} itself"
            for name in late
        ]


def earliest(entries: Entries, plans: Plans, first_input: float) -> float:
    changes = (time for plan in plans.named.values() for time in plan.changes if math.isfinite(time))
    return min(0.0, float(entries.time.min()), first_input, *changes)


def notes(conditions: Sequence[Condition], experiments: Collection[Experiment], plans: Plans) -> list[str]:
    """What the tables leave unsaid, and was taken to be so."""
    found = []
    if dosed := list(
        dict.fromkeys(word for each in experiments for word, _ in each.doses if word not in plans.borrowed)
    ):
        made = f", which makes {len(conditions)} conditions" * (len(conditions) > 1)
        found.append(f"Read {', '.join(dosed)} as set by the experiment, not as measured{made}.")
    if any(each.rest == OWN for each in experiments):
        found.append("The rest before the start is at the model's own values.")
    if start := conditions[0].start:
        untimed = dosed or any(plan_of(plans, each.label).always for each in experiments)
        found.append(f"The simulation starts at time {start:g}, the earliest in the tables.")
        found += [
            "Values without a time hold from then on; a time column in the conditions can set them later."
        ] * bool(untimed)
    return found
