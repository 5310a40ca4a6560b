"""Sensitivities and the response kernel, against central differences of real simulations."""

import json
import lzma
from dataclasses import replace

import numpy as np
import pytest
from linear_tools import exactly, problem_of, relative_error, sizes, system_of

from sbml_bden import biomodels, perturb
from sbml_bden.data.problem import Condition
from sbml_bden.model.formula import Call, times
from sbml_bden.simulation.system import System

EVEN = np.linspace(0, 10, 7)
BINDING = "J: A + B -> C; k * A * B; C -> B; d * C; -> A; s; A = 2; B = 1; C = 0.1; k = 1.5; d = 0.4; s = 0.2"
ROBERTSON = (
    "A -> B; a * A; 2 B -> B + C; b * B^2; B + C -> A + C; c * B * C; A = 1; B = 0; C = 0; a = 0.04; b = 3e7; c = 1e4"
)
CASES = {
    "plain": lambda: problem_of(BINDING, EVEN),
    "stiff": lambda: problem_of(ROBERTSON, np.geomspace(0.1, 1e4, 6)),
    "fast equilibrium": lambda: problem_of(f"{BINDING}; A -> D; f * A - r * D; D = 0; f = 1e6; r = 2e6", EVEN[1:]),
    "dose": lambda: problem_of(f"{BINDING}; dose = 3; at time > 4: A = A / 2 + dose", EVEN),
    "dose at the start": lambda: problem_of(f"{BINDING}; dose = 3; at time >= 0, t0=false: A = A + dose", EVEN),
    "delayed event": lambda: problem_of(f"{BINDING}; late = 0.9; at 1.5 after time > 4: d = late", EVEN),
    "switch": lambda: problem_of(f"{BINDING}; -> B; piecewise(q, time > 4, 0); q = 0.3", EVEN),
    "rate rules": lambda: problem_of("A' = a * A - A * B; B' = A * B - b * B; A = 1; B = 0.5; a = 1.1; b = 0.7", EVEN),
    "growing compartment": lambda: problem_of(
        f"compartment v = 2; v' = g * A; g = 0.3; species A in v, B in v, C in v; {BINDING}", EVEN
    ),
    "initial assignment": lambda: problem_of(f"{BINDING}; B = 3 * s / d", EVEN),
    "formula observable": lambda: problem_of(BINDING, EVEN, observables={"y": Call("ln", (times("k", "A", "C"),))}),
    "conditions": lambda: problem_of(
        BINDING, EVEN, [Condition("a", {"B": 3.0}), Condition("b", {"s": times(2.0, "d")})]
    ),
    "pre-equilibration": lambda: problem_of(
        BINDING, EVEN, [Condition("a", {"s": 1.0}, {}), Condition("b", {"A": 5.0}, {}), Condition("c", {}, {"d": 1.0})]
    ),
    "steady state": lambda: problem_of(BINDING, [1, 5, np.inf]),
    **{
        name: lambda name=name: problem_of(name, np.linspace(0, biomodels.load(name).horizon, 6))
        for name in ("gprotein", "uvb", "jakstat", "repressilator")
    },
}


def sensitivity_error(system, seed=1, nudge=1e-5):
    problem, values = system.problem, system.values[:, 0]
    change = values * np.random.default_rng(seed).standard_normal(len(values))
    fine = System(problem, system.equations.free, tolerance=1e-11, checked=False)
    low, high = (fine.nominal.simulate(system.values + side * nudge * change[:, None]).prediction for side in (-1, 1))
    ours = system.trajectory.linearised().sensitivities() @ change
    return relative_error(ours / sizes(system), (high - low) / (2 * nudge) / sizes(system))


@pytest.fixture(scope="module", params=CASES)
def system(request):
    return system_of(CASES[request.param]())


def test_sensitivities(system):
    assert sensitivity_error(system) < 0.03


def test_a_variant_is_the_model_with_those_values(system):
    model, names = system.problem.model, system.equations.free
    values = system.values * np.random.default_rng(0).uniform(0.95, 1.05, (len(names), 1))
    changed = replace(model, initial={**model.initial, **dict(zip(names, values[:, 0].tolist(), strict=True))})
    gap = system.nominal.simulate(values).prediction - exactly(system.problem, changed)
    assert np.abs(gap / sizes(system)).max() < 5e-3


def test_the_kernel_predicts_a_hidden_input(system):
    problem, grid, state = system.problem, system.grid, system.problem.model.states[0]
    horizon = system.horizon
    height = 1e-5 * np.abs(system.trajectory.evaluate([state])).max() / horizon
    shape = f"exp(-((time - {0.4 * horizon}) / {0.2 * horizon})^2)"
    low, high = (perturb.add_hidden_input(problem.model, state, formula=f"{s * height} * {shape}") for s in (-1, 1))
    real = (exactly(problem, high) - exactly(problem, low)) / 2 / sizes(system)
    push = height * np.exp(-(((grid.time[: grid.size] - 0.4 * horizon) / (0.2 * horizon)) ** 2)) * grid.flowing
    push *= system.trajectory.evaluate([problem.model.volume(state)])[0]
    ours = np.zeros(len(real))
    for course, kernel in zip(grid.courses, system.trajectory.linearised().kernels(1 / sizes(system)), strict=True):
        ours[course.rows] = push[course.nodes] @ kernel[:, 0]
    assert relative_error(ours, real) < 0.03


def test_the_kernel_is_the_adjoint_of_the_response():
    system = system_of(CASES["dose"]())
    linearised, measurements = system.trajectory.linearised(), system.problem.measurements
    push = np.random.default_rng(0).standard_normal((len(system.equations.states), system.grid.size))
    push *= system.grid.flowing
    (kernel,) = linearised.kernels(np.ones(len(measurements)))
    forward = linearised.respond(push)[measurements.observable, system.grid.node_of]
    np.testing.assert_allclose(np.tensordot(push.T, kernel, 2), forward, atol=1e-9)


def test_a_real_trajectory_has_next_to_no_defect():
    system = system_of(CASES["dose"]())
    assert np.abs(system.trajectory.linearised().respond(system.trajectory.defect())).max() < 0.01


@pytest.mark.parametrize("name", ["BIOMD0000000058", "BIOMD0000000518"])
def test_the_grid_is_refined_before_a_spike_or_a_collapse(shared, name):
    with lzma.open(shared / "cases" / "curation.jsonl.xz", "rt") as file:
        case = next(json.loads(line) for line in file if f'"system": "{name}"' in line)
    problem = problem_of(case["model.xml"], np.linspace(0, case["truth"]["horizon"], 10))
    system = system_of(problem)
    unrefined = System(problem, system.equations.free, checked=False)
    assert sensitivity_error(system) < min(0.03, sensitivity_error(unrefined) / 2)
