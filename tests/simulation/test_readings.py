"""Roadrunner and the tape read a formula alike, and neither makes up a value for an unknown id."""

import numpy as np
import pytest
from linear_tools import problem_of, system_of

from sbml_bden import InputError, read_model
from sbml_bden.model.formula import times
from sbml_bden.simulation import simulate
from sbml_bden.simulation.dynamics import Dynamics
from sbml_bden.simulation.fluxes import Flux
from sbml_bden.simulation.runner import SimulationError
from sbml_bden.simulation.system import System


@pytest.mark.parametrize("law", ["A^0.5", "sqrt(A)", "A^n", "A^(1 / 2)", "A^(1 - n)", "A^m", "root(1 / n, A)"])
def test_a_root_of_what_runs_out(law):
    model = read_model(f"A -> ; {law}; A = 4; n = 0.5; m := n")
    assert simulate(model, [2, 6])["A"].tolist() == pytest.approx([1, 0], abs=1e-6)


@pytest.mark.parametrize("exponent", ["2.5", "n", "m"])
@pytest.mark.parametrize("start", [0.0, -1e-12])
def test_a_hill_term_that_divides_by_what_has_run_out(exponent, start):
    model = read_model(f"A -> ; A; A = 0; K = 1; n = 2.5; m = 4; f := 1 / (1 + (K / A)^{exponent}); y' = f; y = 0")
    assert simulate(model, [1], ["f", "y"], {"A": start}).to_numpy() == pytest.approx(0)


@pytest.mark.parametrize(
    "formula",
    [
        "x^0.5 + x^3 + x^n + x^(2 * n) + x^-2 + 2^x",
        "floor(x) + 10 * ceil(x) + 100 * abs(x)",
        "min(x, 1) + max(x, n) + rem(x, 2) + quotient(x, 2)",
        "factorial(floor(abs(x)))",
        "piecewise(1, x < 0 && n > 0, 2, !(x < 2) || x == 1, 3) + (x > 0) + xor(x > 1, n > 1)",
        "sinh(x) + tanh(x) + arctan(x) + arcsinh(x) + tan(x)",
    ],
)
def test_both_readings_of_a_formula(formula):
    model = read_model(f"x' = 0; x = 1; n = 1.5; f := {formula}; y' = f; y = 0")
    for x in (-2.5, -1.0, 0.4, 1.0, 3.7):
        ((by_tape, by_roadrunner),) = simulate(model, [1], ["f", "y"], {"x": x}).to_numpy()
        assert by_tape == pytest.approx(by_roadrunner)


def test_an_unknown_id_is_an_error():
    system = system_of(problem_of("A -> ; k * A; A = 1; k = 1", [1]))
    with pytest.raises(InputError, match="uses kk,"):
        system.trajectory.evaluate([times("kk", "A")])
    with pytest.raises(InputError, match="uses kk,"):
        Dynamics(system, system.fluxes).on(system.compile([*system.fluxes, Flux((("A", 1.0),), "kk")]))
    with pytest.raises(InputError, match="uses typo,"):
        System(problem_of("A -> ; A; A = 1", [1], observables={"y": "typo"}))


def test_a_constant_belongs_to_the_variant_that_declares_it():
    system = System(problem_of("A -> ; k * A; A = 1; k = 1", [1]))
    fluxes = [*system.fluxes, Flux((("A", 1.0),), "supply")]
    supplied = Dynamics(system, fluxes, ["supply"]).on(system.compile(fluxes))
    assert supplied.simulate(np.ones((1, 1))).prediction == pytest.approx([1])
    plain = Dynamics(system, system.fluxes).on(supplied.runner).simulate(system.values)
    assert plain.prediction == pytest.approx([np.exp(-1)], rel=1e-3)
    with pytest.raises(InputError, match="uses supply,"):
        plain.evaluate(["supply"])
    with pytest.raises(SimulationError):
        Dynamics(system, fluxes).on(supplied.runner).simulate(system.values)
    with pytest.raises(InputError, match="k is the model's"):
        Dynamics(system, fluxes, ["k"])
