import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sbml_tools import DECAY, run, run_states

from sbml_bden import InputError, biomodels, perturb
from sbml_bden.model import edits
from sbml_bden.model.formula import text
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import simulate

STILL = "compartment c = 4; species A in c; substanceOnly species N in c; A -> N; 0; A = 1; N = 1; z = 1; z' = 0"


def value(model, key, time):
    """From the exported file, which must agree with the edited model."""
    exported = run(perturb.write_sbml(model), [time], key)[0]
    assert simulate(model, [time], [key.strip("[]")]).iloc[0, 0] == pytest.approx(exported, rel=1e-5)
    return exported


def test_a_reaction_moves_amounts():
    model = perturb.add_reaction(STILL, "A -> 2 N", "q * c * A", {"q": 0.5})
    assert value(model, "[A]", 2) == pytest.approx(1 / math.e)
    assert value(model, "N", 2) == pytest.approx(1 + 8 * (1 - 1 / math.e))
    assert model.changes == ("added reaction added_reaction: A -> 2 N at rate q * c * A, q = 0.5",)


def test_a_reaction_on_a_rate_rule_edits_the_rule():
    model = perturb.add_reaction(STILL, "2z => N", "0.25 * z")
    assert value(model, "z", 2) == pytest.approx(1 / math.e)
    assert value(model, "N", 2) == pytest.approx(1 + 0.5 * (1 - 1 / math.e))


def test_a_reaction_in_a_model_of_rate_rules_alone():
    text = "drug = 8; bound = 0; drug' = 0; bound' = 0"
    model = perturb.add_reaction(text, "drug -> bound", "0.5 * drug")
    for export in (model, perturb.to_antimony(model)):
        assert value(read_model(export), "bound", 2) == pytest.approx(8 - 8 / math.e)
    with pytest.raises(InputError, match="Did you mean drug"):
        perturb.add_reaction(text, "Drug ->", "1")


def test_a_new_species():
    model = perturb.add_reaction(perturb.add_species(DECAY, "C", 1), "A -> C", "k * A")
    assert value(model, "[C]", 1) == pytest.approx(1 + 5 * (1 - 1 / math.e))


@pytest.mark.parametrize("key", ["[A]", "N", "z"])
def test_a_hidden_input_is_in_the_states_own_units(key):
    model = perturb.add_hidden_input(STILL, key.strip("[]"), [0, 1, 2], [0, 3, 0], name="light")
    assert value(model, key, 3) == pytest.approx(4)
    assert read_model(perturb.write_sbml(model)).species["light"].held


def test_a_hidden_input_without_any_compartment_and_along_a_stoichiometry():
    assert value(perturb.add_hidden_input("z = 0; z' = 0", "z", formula="2 * time"), "z", 3) == pytest.approx(9)
    model = edits.add_hidden_input(read_model(STILL), {"A": -1, "N": 2}, None, 0.1)
    assert (value(model, "[A]", 1), value(model, "N", 1)) == pytest.approx((0.9, 1.8))


def test_removing_scaling_hiding_and_setting():
    assert value(perturb.remove_reaction(f"{DECAY}; -> C; J + 1; C = 0", "A -> B"), "[C]", 2) == pytest.approx(2)
    assert value(perturb.scale_reaction(DECAY, "J", 2), "[A]", 1) == pytest.approx(10 / math.e)
    assert value(perturb.hide_species(DECAY, "A"), "[B]", 2) == pytest.approx(10)
    assert value(perturb.hide_species("z = 1; z' = 1; y = 0; y' = z", "z", 3), "y", 2) == pytest.approx(6)
    assert value(perturb.set_parameter(DECAY, "A", 2), "[A]", 2) == pytest.approx(2 / math.e)


@pytest.mark.parametrize(("sign", "essential", "factor"), [(1, False, 10), (-1, False, 0.1), (1, True, 0.9)])
def test_regulators(sign, essential, factor):
    model = perturb.add_regulator(f"{DECAY}; species R = 2", "J", "R", sign, 1.5, 2, essential)
    assert value(model, "[A]", 0.2) == pytest.approx(10 * math.exp(-0.1 * factor))


@pytest.mark.parametrize(
    ("law", "rest"),
    [
        ("k * R * A / (K + A)", "k * A / (K + A)"),
        ("k * A * R^n / (K^n + R^n)", "k * A"),
        ("k * A / (K * (1 + R / n) + A)", "k * A / (K + A)"),
        ("k * A / (1 + (R / K)^n)", "k * A"),
        ("k * R * A - K * R * B", "k * A - K * B"),
        ("(k + K * R) * A", "k * A"),
        ("k * A / R", "k * A"),
        ("v * A; v := k * R", "k * A"),
    ],
)
def test_removing_a_regulator_leaves_the_rest_of_the_law(law, rest):
    model = perturb.remove_regulator(f"J: A -> B; {law}; species R = 1; k = 1; K = 2; n = 2", "J", "R")
    assert text(model.reactions["J"].rate) == rest


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        ("add_reaction", ("A -> b", "k"), "no species 'b'. Did you mean B"),
        ("add_reaction", ("A -> B", "kk * A"), "'kk'. Did you mean k"),
        ("add_reaction", ("A -> B", "k", {"k": 1}), "already uses the id k"),
        ("add_reaction", ("A -> B", "k", None, "a b"), "cannot be an SBML id"),
        ("add_reaction", ("A to B", "k"), "write it like"),
        ("add_reaction", ("->", "k"), "needs a reactant"),
        ("add_reaction", ("0 A -> B", "k"), "above 0"),
        ("add_reaction", ("A -> k", "A"), "k is a constant; make it a species"),
        ("set_parameter", ("k", "0.5"), "finite number, not '0.5'"),
        ("remove_reaction", ("j",), "Did you mean J"),
        ("remove_reaction", ("B -> A",), "no reaction has it"),
        ("scale_reaction", ("J", math.nan), "finite"),
        ("add_regulator", ("J", "B", 0), "sign"),
        ("add_regulator", ("J", "B", 1, -1), "negative"),
        ("remove_regulator", ("J", "B"), "does not depend on B"),
        ("remove_regulator", ("J", "A"), "consumes A"),
        ("hide_species", ("k",), "no changing species 'k'"),
        ("set_parameter", ("total", 1), "follows the rule"),
        ("add_hidden_input", ("G", [0], [1]), "no changing species 'G'"),
        ("add_hidden_input", ("A", [0, 1], [1]), "one value for each time"),
        ("add_hidden_input", ("A", [1, 0], [1, 1]), "rising"),
        ("add_hidden_input", ("A",), "either"),
    ],
)
def test_bad_edits_get_a_message(edit, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(perturb, edit)(f"{DECAY}; total := A + B; species $G = 1", *arguments)


ENTRIES = {name: biomodels.load(name) for name in ("jakstat", "epor", "cascade", "repressilator")}


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(ENTRIES)), st.floats(0.2, 5), st.sampled_from([1, -1]), st.data())
def test_an_edit_and_its_inverse_change_no_trajectory(name, size, sign, data):
    """The edited model goes through its file before it is edited back."""
    model, times = ENTRIES[name].model, np.linspace(0, ENTRIES[name].horizon, 4)[1:]
    reaction, constant, source, sink = (
        data.draw(st.sampled_from(list(ids))) for ids in (model.reactions, model.initial, model.states, model.states)
    )
    old = model.reactions[reaction]
    outsider = next(state for state in model.states if state not in (*old.reactants, *model.depends_on(old.rate)))
    pairs = [
        (edits.add_reaction(model, {source: 1}, {sink: 2}, source, id="new"), edits.remove_reaction, "new"),
        (edits.remove_reaction(model, reaction), edits.add_reaction, old.reactants, old.products, old.rate),
        (edits.scale_reaction(model, reaction, size), edits.scale_reaction, reaction, 1 / size),
        (edits.set_parameter(model, constant, size), edits.set_parameter, constant, model.initial[constant]),
        (
            edits.add_regulator(model, reaction, outsider, sign, size, 2, sign * size > 1),
            edits.remove_regulator,
            reaction,
            outsider,
        ),
        (edits.add_hidden_input(model, sink, [0, 1], [0, size]), edits.add_hidden_input, sink, [0, 1], [0, -size]),
    ]
    edited, inverse, *arguments = data.draw(st.sampled_from(pairs))
    restored = perturb.write_sbml(inverse(read_model(perturb.write_sbml(edited)), *arguments))
    assert run_states(restored, model, times) == pytest.approx(run_states(model.sbml, model, times), rel=1e-5, abs=1e-8)
