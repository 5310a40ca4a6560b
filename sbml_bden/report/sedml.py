"""The experiments as SED-ML, with a model for each that any simulator runs as it stands.

The XML is written directly: once libsedml is imported, libsbml hands the user's program objects of the wrong library.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

import numpy as np

from ..data.periods import event_assignments, in_sequence, last_time, waiting_time
from ..data.problem import Condition, Problem
from ..errors import InputError
from ..model.formula import TIME, Call, Formula, plus, replace_time
from ..model.model import Event, Model
from ..model.rewriting import map_formulas
from ..model.triggers import with_firing_triggers
from ..sbml.write import write_sbml
from ..simulation.system import System

FOLDER = "protocol"
STEPS, MOST_STEPS = 200, 2000
EARLY = 1e-11  # of its time, by which a change comes before a sample at that time
_MATHML = "http://www.w3.org/1998/Math/MathML"
_LISTS = ("Simulations", "Models", "Tasks", "DataGenerators", "Outputs")


class Timing(NamedTuple):
    """Lengths of time. A simulator's clock starts at 0 with the rest."""

    rest: float
    course: float  # from the start to the last finite measurement
    settling: float  # and to the steady state, if that is measured
    tolerance: float  # absolute


def sedml_files(problem: Problem, model: Model, parameters: Mapping[str, float]) -> dict[str, str]:
    """Name: text of each file. `parameters` are the fitted ones of `Problem.parameters`."""
    problem = replace(problem, model=with_firing_triggers(model), parameters=parameters)
    root = Element("sedML", xmlns="http://sed-ml.org/sed-ml/level1/version3", level="1", version="3")
    lists = {kind: SubElement(root, f"listOf{kind}") for kind in _LISTS}
    files, given = {}, problem.measurements
    for place, (condition, timing) in enumerate(zip(problem.conditions, _timings(problem), strict=True)):
        name, rows = f"condition_{place + 1}", given.condition == place
        seen = [problem.observables[each] for each in dict.fromkeys(given.observable[rows].tolist())]
        own, outputs = _with_outputs(problem, [(each.name, each.formula) for each in seen])
        files[f"{FOLDER}/{name}.xml"] = sbml = write_sbml(_under(condition, own, problem, timing.rest), checked=False)
        root.set("xmlns:sbml", fromstring(sbml).tag[1:].partition("}")[0])
        source = {"language": "urn:sedml:language:sbml", "source": f"{name}.xml"}
        SubElement(lists["Models"], "model", source, id=name, name=condition.name)
        elapsed = given.time[rows] - condition.start
        runs = [("course", 0.0, timing.course, _steps(elapsed, timing.course))] * bool(np.isfinite(elapsed).any())
        runs += [("steady_state", timing.settling, 2 * timing.settling, 1)] * bool(np.isinf(elapsed).any())
        for kind, first, last, steps in runs:
            task = f"{name}_{kind}"
            _simulation(lists["Simulations"], f"{task}_times", timing.rest + first, timing.rest + last, steps, timing)
            SubElement(lists["Tasks"], "task", id=task, modelReference=name, simulationReference=f"{task}_times")
            _outputs(lists, task, condition.name, outputs, condition.start - timing.rest)
    indent(root)
    return {f"{FOLDER}/protocol.sedml": tostring(root, "UTF-8", xml_declaration=True).decode() + "\n", **files}


def _timings(problem: Problem) -> list[Timing]:
    spans = [last_time(problem, each) - each.start or 1.0 for each in problem.conditions]
    try:
        with np.errstate(all="ignore"):
            system = System(problem, checked=False)
    except InputError:  # the protocol still says what was done
        resting = [each.before is not None for each in problem.conditions]
        return [Timing(1e3 * span * rests, span, 1e3 * span, 1e-10) for span, rests in zip(spans, resting, strict=True)]
    tolerance, timings = float(f"{1e-9 * min(float(np.median(system.scale)), 1.0):.0e}"), []
    for span, course in zip(spans, system.grid.courses, strict=True):
        *rest, main = (float(run.times[-1]) for run in course.runs)
        # The pilot run has made sure of a steady state by going on ten times as long.
        timings.append(Timing(10.0 ** math.ceil(math.log10(rest[0] / 10)) if rest else 0.0, span, main, tolerance))
    return timings


def _with_outputs(problem: Problem, observables: list[tuple[str, Formula]]) -> tuple[Model, dict[str, str]]:
    """With the problem's own parameters and a rule for each observable; and the name of each rule's id."""
    model, outputs = replace(problem.model, initial={**problem.model.initial, **problem.parameters}), {}
    for name, formula in observables:
        rule = model.new_id(re.sub(r"\W+", "_", f"observed_{name}", flags=re.ASCII).rstrip("_"))
        model, outputs[rule] = replace(model, rules={**model.rules, rule: formula}), name
    return model, outputs


def _under(condition: Condition, model: Model, problem: Problem, rest: float) -> Model:
    """The model with the condition's first values, and an event for each later change."""
    set_ids = {name for part in condition.all_settings for name in part}
    first, periods = in_sequence(model, condition, problem.parameters.keys() - set_ids)
    shift, events = condition.start - rest, {}
    clock = plus(TIME, shift)
    if rest:
        resting = waiting_time(problem, condition) if condition.clock_waits else TIME
        clock = Call("piecewise", (resting, Call("lt", (TIME, rest * (1 - EARLY))), clock))
    model = map_formulas(model, lambda formula: replace_time(formula, clock))
    for number, period in enumerate((each for each in periods if each.settings), 1):
        trigger = Call("geq", (TIME, (period.time - shift) * (1 - EARLY)))
        settings = {name: replace_time(value, period.time) for name, value in period.settings.items()}
        events[model.new_id(f"change_{number}")] = Event(trigger, event_assignments(model, settings))
    words = f"set to run the condition {condition.name}" + f", whose time 0 is this file's {-shift:g}" * bool(shift)
    return replace(
        model, initial={**model.initial, **first}, events={**model.events, **events}, changes=(*model.changes, words)
    )


def _steps(elapsed: np.ndarray, span: float) -> int:
    """Enough for a smooth curve and, where that takes few more, so many that each measurement falls on one."""
    shares = np.unique(elapsed[np.isfinite(elapsed)]) / span
    count = math.lcm(*(Fraction(each).limit_denominator(10 * MOST_STEPS).denominator for each in shares))
    return count * math.ceil(STEPS / count) if count <= MOST_STEPS else MOST_STEPS


def _simulation(parent: Element, name: str, first: float, last: float, steps: int, timing: Timing) -> None:
    times = {"initialTime": "0", "outputStartTime": repr(first), "outputEndTime": repr(last)}
    course = SubElement(parent, "uniformTimeCourse", times, id=name, numberOfPoints=str(steps))
    cvode = SubElement(SubElement(course, "algorithm", kisaoID="KISAO:0000019"), "listOfAlgorithmParameters")
    # The tolerances, the most steps, and the longest, or a model at rest would step over a pulse.
    settings = {209: 1e-8, 211: timing.tolerance, 415: 1_000_000, 467: max(timing.course / 50, last / 50_000)}
    for term, value in settings.items():
        SubElement(cvode, "algorithmParameter", kisaoID=f"KISAO:{term:07}", value=repr(value))


def _outputs(lists: Mapping[str, Element], task: str, title: str, outputs: Mapping[str, str], shift: float) -> None:
    """A table and a plot of the observables over the experiment's time."""
    table = SubElement(SubElement(lists["Outputs"], "report", id=f"{task}_table", name=title), "listOfDataSets")
    plot = SubElement(SubElement(lists["Outputs"], "plot2D", id=f"{task}_plot", name=title), "listOfCurves")
    for rule, label in {"time": "time", **outputs}.items():
        name = f"{task}_{rule}"
        generator = SubElement(lists["DataGenerators"], "dataGenerator", id=name, name=label)
        path = f"/sbml:sbml/sbml:model/sbml:listOfParameters/sbml:parameter[@id='{rule}']"
        source = {"symbol": "urn:sedml:symbol:time"} if rule == "time" else {"target": path}
        SubElement(SubElement(generator, "listOfVariables"), "variable", source, id=f"{name}_value", taskReference=task)
        formula = SubElement(generator, "math", xmlns=_MATHML)
        if is_shifted := rule == "time" and shift:
            formula = SubElement(formula, "apply")
            SubElement(formula, "plus")
        SubElement(formula, "ci").text = f"{name}_value"
        if is_shifted:
            SubElement(formula, "cn").text = repr(shift)
        SubElement(table, "dataSet", id=f"{name}_column", label=label, dataReference=name)
        if rule != "time":
            axes = {"xDataReference": f"{task}_time", "yDataReference": name}
            SubElement(plot, "curve", axes, id=f"{name}_curve", name=label, logX="false", logY="false")
