import numpy as np
import pytest
from scipy.special import gamma

from sbml_bden.sbml.math import parse_formula
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation.machine import OPERATIONS
from sbml_bden.simulation.tape import ZERO, Tape

FORMULAS = {
    "a * b + a - b / a + 3": lambda a, b: a * b + a - b / a + 3,
    "a^b + b^2 + a^-1.5": lambda a, b: a**b + b**2 + a**-1.5,
    "exp(-a * b) * ln(b)": lambda a, b: np.exp(-a * b) * np.log(b),
    "min(a, b) * max(a, 2 * b) + abs(a - b)": lambda a, b: np.minimum(a, b) * np.maximum(a, 2 * b) + abs(a - b),
    "sin(a) * cos(a * b) + tan(b) + tanh(a)": lambda a, b: np.sin(a) * np.cos(a * b) + np.tan(b) + np.tanh(a),
    "arcsin(a) + arccos(a * b) + arctan(b)": lambda a, b: np.arcsin(a) + np.arccos(a * b) + np.arctan(b),
    "a * floor(3 * b) + b * ceil(3 * a)": lambda a, b: a * np.floor(3 * b) + b * np.ceil(3 * a),
    "a * factorial(floor(5 * b))": lambda a, b: a * gamma(np.floor(5 * b) + 1),
    "piecewise(a * b, a < b && b >= 0.5, b, a > 0.7 || a == b, a)": lambda a, b: np.select(
        [(a < b) & (b >= 0.5), a > 0.7], [a * b, b], a
    ),
    "piecewise(ln(a - b), !(a <= b), a * b)": lambda a, b: np.where(a > b, np.log(abs(a - b)), a * b),
}
POINTS = np.random.default_rng(0).uniform(0.1, 0.9, (2, 150))  # more than two of the machine's blocks


def compiled(text, tape):
    formula = parse_formula(text, read_model("a = 1; b = 1; a' = b"))
    return tape.formula(formula, lambda name: tape.input("ab".index(name)), ZERO)


@pytest.mark.parametrize("text", FORMULAS)
def test_values_and_derivatives(text):
    tape, function = Tape(), FORMULAS[text]
    node = compiled(text, tape)
    value, *slopes = tape.program([node, *(tape.gradient(node).get(each, ZERO) for each in (0, 1))])(POINTS)
    np.testing.assert_allclose(value, function(*POINTS), rtol=1e-12)
    for slope, nudge in zip(slopes, 1e-7 * np.eye(2)[:, :, None], strict=True):
        difference = (function(*(POINTS + nudge)) - function(*(POINTS - nudge))) / 2e-7
        np.testing.assert_allclose(slope, difference, rtol=1e-5, atol=1e-6)


def test_those_formulas_use_every_operation():
    tape = Tape()
    nodes = [compiled(text, tape) for text in FORMULAS]
    program = tape.program([*nodes, *tape.gradient(nodes[0]).values(), *tape.gradient(nodes[2]).values()])
    assert set(program.code[:, 0]) == set(range(len(OPERATIONS)))


def test_a_sigmoid_that_overflows_does_not_spoil_the_rest_of_a_derivative():
    tape = Tape()
    node = compiled("3 * a + 1 / (1 + exp(1e6 * (a - b)))", tape)
    assert tape.program([tape.gradient(node)[0]])(np.array([[2.0], [1.0]])) == 3


def test_a_hill_term_at_zero_has_finite_derivatives():
    tape = Tape()
    node = compiled("a^b / (1 + a^b)", tape)
    outputs = tape.program([node, *tape.gradient(node).values()])(np.array([[0.0, -1e-12], [2.5, 2.5]]))
    np.testing.assert_array_equal(outputs, 0)
