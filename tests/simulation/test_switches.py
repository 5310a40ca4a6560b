"""Derivatives where a switch or an event comes earlier or later, at the model's own values and far from them."""

import numpy as np
import pytest
from linear_tools import problem_of, relative_error, sizes

from sbml_bden.data.problem import Condition
from sbml_bden.model.formula import TIME, Call, times
from sbml_bden.simulation.dynamics import Dynamics
from sbml_bden.simulation.fluxes import Flux
from sbml_bden.simulation.system import System

TIMES = np.array([0.73, 1.91, 3.37, 4.83, 6.29, 7.79, 9.87])
CHAIN = "A -> B; k * A; B -> ; d * B^2; A = 5; B = 0.2; k = 0.4; d = 0.2; T = 2.6; h = 2.2; q = 0.8"
CASES = {
    "piecewise on a state": "-> B; piecewise(q, A < h, 0)",
    "piecewise in a rule": "u := piecewise(q, A < h, 0.1 * B, A >= h, 7); -> B; u; B -> ; 0.1 * u * B",
    "a switch that moves its own state": "A -> ; piecewise(q, A > h, 0)",
    "running out": "A -> B; piecewise(q * h, A > 0, 0)",
    "a window in time": "-> A; piecewise(q, time > T && time < T + h, 0)",
    "two switches at one time": "U = 2.6; -> A; piecewise(q, time > T, 0); -> B; piecewise(h, time > U, 0)",
    "floor": "-> B; q * floor(A / h * 2)",
    "ceiling": "-> B; q * ceil(time / T)",
    "periodic": "-> A; piecewise(h, time - T * floor(time / T) < q, 0)",
    "a dose": "at time > T: A = A * q + h",
    "two doses at one time": "U = 2.6; at time > T: A = A + h; at time > U: B = B + q",
    "an instant": "at time == T || time == 2 * T + q: A = A + h",
    "a refill": "at A < h: A = A + 4 * q",
    "a changed constant": "at B > h / 2: d = q",
    "an event that flips a switch": "at time > T: A = A + 9; -> B; piecewise(q, A > 3 * h, 0)",
    "a cascade": "at time > T: A = A + 9; at A > 3 * h: B = B * q",
    "a swap": "at time > T: A = B; at time > T: B = A",
    "priorities": "at time > T, priority=1, fromTrigger=false: A = A * B; at time > T, priority=2: A = A + h",
    "an event that reads the time": "last = -100; at A < h: last = time; -> B; q * exp(last - time)",
    "a delay": "at T after A < h: B = B + q * A",
    "a delay with late values": "at T after A < h, fromTrigger=false: B = B + q * A",
    "an event at the start": "at A > 1, t0=false: A = A * q + B",
    "a dose into a fast equilibrium": "A -> C; 1e5 * (A * A - h * C); C = 0; at time > T: A = A + 4 * q",
    "a division": "compartment c = 1; species A in c, B in c; c' = q * c / 3; at c > h: c = c / 2",
    "a hundred doses": "n = 0; at time > n / 10.3: n = n + 1, A = A + q / 10",
}
ELSEWHERE = {"k": 0.62, "T": 1.6, "U": 1.6, "h": 1.7, "q": 0.63}


def system_with(text, free=("k", "d", "T", "U", "h", "q", "A"), conditions=None):
    problem = problem_of(text, TIMES, conditions, {"A": "A", "B": "B"})
    return System(problem, [name for name in free if name in problem.model.initial])


def values_of(system, changes):
    given = zip(system.equations.free, system.values, strict=True)
    return np.array([np.full_like(row, changes.get(name, row[0])) for name, row in given])


def differences(system, values, fluxes=None, own=()):
    """(measurement, constant), from real and very accurate simulations."""
    fine = System(system.problem, system.equations.free, tolerance=1e-9, checked=False)
    dynamics = Dynamics(fine, fluxes or fine.fluxes, own)
    dynamics.on(fine.compile(dynamics.fluxes))
    nudges = 1e-4 * np.eye(len(values))[:, :, None]
    low, high = (np.array([dynamics.simulate(values + side * each).prediction for each in nudges]) for side in (-1, 1))
    return (high - low).T / 2e-4


def worst_column(ours, real):
    floor = 1e-3 * np.linalg.norm(real, axis=0).max()
    return (np.linalg.norm(ours - real, axis=0) / (np.linalg.norm(real, axis=0) + floor)).max()


@pytest.fixture(scope="module", params=CASES)
def system(request):
    return system_with(f"{CHAIN}; {CASES[request.param]}")


@pytest.mark.parametrize("changes", [{}, ELSEWHERE], ids=["as given", "elsewhere"])
def test_each_constant_against_differences(system, changes):
    values = values_of(system, changes)
    ours = system.nominal.simulate(values).linearised().sensitivities()
    assert worst_column(ours, differences(system, values)) < 0.03


def test_the_kernel_against_a_real_push(system):
    values, grid = values_of(system, ELSEWHERE), system.grid
    bump = Call("exp", (times(-0.1, Call("power", (Call("minus", (TIME, 3.0)), 2.0))),))
    fluxes = [*system.fluxes, Flux((("A", 1.0),), times("size", "A", bump))]
    real = differences(system, np.vstack([values, [0.0]]), fluxes, ["size"])[:, -1]
    trajectory = system.nominal.simulate(values)
    push, linearised = np.zeros((len(trajectory.states), grid.size)), trajectory.linearised()
    push[system.equations.index["A"]] = trajectory.evaluate([times("A", bump)])[0] * grid.flowing
    (kernel,) = linearised.kernels(1 / sizes(system))
    assert relative_error(np.tensordot(push.T, kernel, 2), real / sizes(system)) < 0.03


@pytest.mark.parametrize("k", [1.0, 0.3, 0.17, 4.0])
def test_closed_form_of_a_threshold(k):
    """B = t - ln(5 / h) / k, once that is positive."""
    system = system_with("A -> ; k * A; -> B; piecewise(1, A < h, 0); A = 5; B = 0; k = 1; h = 2.5")
    ours = system.nominal.simulate(values_of(system, {"k": k})).linearised().sensitivities()[len(TIMES) :]
    expected = np.outer(np.log(2) / k < TIMES, [np.log(2) / k**2, 1 / (2.5 * k), -1 / (5 * k)])
    np.testing.assert_allclose(ours, expected, rtol=0.01, atol=1e-9)


@pytest.mark.parametrize("when", [2.6, 0.2, 8.0, 12.0])
@pytest.mark.parametrize("given", [2.6, 20.0], ids=["on the grid", "never fired there"])
def test_closed_form_of_a_dose(given, when):
    """A = q exp(-k (t - T)) from T on, and B never notices."""
    text = f"A -> ; k * A; B -> ; 0.3 * B; A = 0; B = 1; k = 0.4; T = {given}; q = 2; at time > T: A = A + q"
    system = system_with(text, ["T", "q"])
    ours = system.nominal.simulate(values_of(system, {"T": when})).linearised().sensitivities()
    left = np.exp(-0.4 * (TIMES - when)) * (when < TIMES)
    np.testing.assert_allclose(ours[: len(TIMES)], np.outer(left, [0.8, 1]), rtol=0.01, atol=1e-9)
    assert not ours[len(TIMES) :].any()


def test_a_switch_in_a_variant_of_a_model_that_has_none():
    system = system_with(CHAIN)
    fluxes = [*system.fluxes, Flux((("B", 1.0),), Call("piecewise", (1.0, Call("lt", ("A", "level")), 0.0)))]
    variant, values = Dynamics(system, fluxes, ["level"]).on(system.compile(fluxes)), np.vstack([system.values, [1.3]])
    linearised, real = variant.simulate(values).linearised(), differences(system, values, fluxes, ["level"])
    assert system.nominal.switches is None
    assert worst_column(linearised.sensitivities(), real) < 0.03
    assert worst_column(linearised.only(np.array([6, 0])).sensitivities(), real[:, [6, 0]]) < 0.03


def test_conditions_and_pre_equilibration():
    text = f"{CHAIN}; -> A; s; s = 0.3; -> B; piecewise(q, A < h, 0); at time > T && s > 1: B = B / 2"
    conditions = [Condition("a", {"s": 2.0}, {}), Condition("b", {"s": 0.0}, {"s": 3.0}), Condition("c")]
    system = system_with(text, conditions=conditions)
    values = values_of(system, ELSEWHERE)
    ours = system.nominal.simulate(values).linearised().sensitivities()
    assert worst_column(ours, differences(system, values)) < 0.03


def test_along_a_trajectory_or_bare_states():
    refill, threshold = (system_with(f"{CHAIN}; {CASES[each]}") for each in ("a refill", "piecewise on a state"))
    for system, take in ((refill, lambda each: each), (threshold, lambda each: each.states)):
        values = values_of(system, ELSEWHERE)
        along = Dynamics(system, system.fluxes).along(values, take(system.nominal.simulate(values)))
        assert worst_column(along.linearised().sensitivities(), differences(system, values)) < 0.1


def test_the_kernel_is_the_adjoint_of_the_response_when_events_have_moved():
    system = system_with(f"{CHAIN}; {CASES['a refill']}; {CASES['floor']}; {CASES['an event at the start']}")
    linearised = system.nominal.simulate(values_of(system, ELSEWHERE)).linearised()
    push = np.random.default_rng(0).standard_normal((len(system.equations.states), system.grid.size))
    (kernel,) = linearised.kernels(np.ones(2 * len(TIMES)))
    forward = linearised.respond(push)[system.problem.measurements.observable, system.grid.node_of]
    np.testing.assert_allclose(np.tensordot(push.T, kernel, 2), forward, atol=1e-6)
