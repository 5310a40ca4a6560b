import math

import libsbml
import pytest
from sbml_tools import DECAY, run

from sbml_bden import InputError
from sbml_bden.model.formula import TIME, Call, times, walk
from sbml_bden.sbml.math import from_ast, parse_formula, to_ast
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import simulate

X, Y = 0.4, -1.7
VALUES = {
    "log10(x)": math.log10(X),
    "log(2, x)": math.log2(X),
    "sqrt(x) + root(3, x)": X**0.5 + X ** (1 / 3),
    "-x^2 - -y": -(X**2) + Y,
    "sinh(x) + 2 * cosh(x) + 3 * tanh(x)": math.sinh(X) + 2 * math.cosh(X) + 3 * math.tanh(X),
    "sec(x) + 2 * csc(x) + 3 * cot(x)": 1 / math.cos(X) + 2 / math.sin(X) + 3 / math.tan(X),
    "sech(x) + 2 * csch(x) + 3 * coth(x)": 1 / math.cosh(X) + 2 / math.sinh(X) + 3 / math.tanh(X),
    "arcsinh(y) + arccosh(-y) + arctanh(x)": math.asinh(Y) + math.acosh(-Y) + math.atanh(X),
    "arcsec(y) + 2 * arccsc(y) + 3 * arccot(x)": math.acos(1 / Y) + 2 * math.asin(1 / Y) + 3 * math.atan(1 / X),
    "arcsech(x) + arccsch(y) + arccoth(y)": math.acosh(1 / X) + math.asinh(1 / Y) + math.atanh(1 / Y),
    "rem(y, x) + quotient(y, x)": math.fmod(Y, X) - 4,
    "min(x, y, 0) + 2 * max(x, y, 0)": Y + 2 * X,
    "piecewise(1, y < x < 1, 2) + piecewise(10, y < 1 < x, 20)": 21,
    "piecewise(1, xor(x > 0, y < 0), 2) + piecewise(10, implies(y > 0, false), 20)": 12,
    "piecewise(3, true)": 3,
    "pi * exponentiale + avogadro / 1e23": math.pi * math.e + 6.02214179,
    "abs(y) + floor(y) + ceil(y) + factorial(3)": 1.7 - 2 - 1 + 6,
}


@pytest.mark.parametrize("text", VALUES)
def test_reduced_math_keeps_its_value_there_and_back(text):
    formula = from_ast(libsbml.parseL3Formula(text))
    assert all(f" {part.op}" in Call.__doc__ for part in walk(formula) if isinstance(part, Call))
    written = libsbml.formulaToL3String(to_ast(formula))
    sbml = read_model(f"x = {X}; y = {Y}; z' = 0; z = 0; value := {written}").sbml
    assert run(sbml, [1], "value") == pytest.approx([VALUES[text]])


def test_the_models_ids_win_over_built_in_names():
    sbml = read_model("J: A -> ; p1 * p2 * p3 * A; A = 8; p1 = 0.5; p2 = 1; p3 = 2").sbml
    model = read_model(sbml.replace("p1", "Time").replace("p2", "pi").replace("p3", "avogadro"))
    assert parse_formula("Time * pi * avogadro * time", model) == times("Time", "pi", "avogadro", TIME)
    assert simulate(model, [1])["A"].tolist() == pytest.approx([8 / math.e])
    assert parse_formula("Time * pi", read_model(DECAY)) == times(TIME, math.pi)


def test_a_formula_may_call_the_models_functions():
    model = read_model(f"function twice(x)\n 2 * x\nend\n{DECAY}")
    assert parse_formula("twice(A) * 1e3 * B**2", model) == times(2.0, "A", 1000.0, Call("power", ("B", 2.0)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k *", "Cannot read"),
        ("", "Cannot read"),
        ("__import__('os').getcwd()", "Cannot read"),
        ("log(A)", "ln or log10"),
        ("hill(A)", r"hill\(\), which is not defined"),
        ("delay(A, 1)", "delay"),
        ("rateOf(A)", "rateOf"),
        ("exp(" * 300 + "A" + ")" * 300, "nested"),
        ("A+" * 20_000 + "A", "longer"),
    ],
    ids=lambda each: each[:20],
)
def test_bad_formulas_get_a_message(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text, read_model(DECAY))
