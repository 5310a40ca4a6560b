"""The gate on accuracy: a planted fault of every kind is named, and its export predicts a start that it never saw."""

import numpy as np
import pytest
from plain import TIMES, conditions, course, measure

import sbml_bden

REACTIONS = {
    "make": "-> S; v",
    "first": "S -> P; k1 * S",
    "second": "P -> Q; k2 * P",
    "clear": "Q -> ; k3 * Q",
    "fade": "R -> ; k4 * R",
}
VALUES = "S = 6; P = 0; Q = 0.5; R = 4; v = 0.7; k1 = 0.6; k2 = 0.45; k3 = 0.25; k4 = 0.2; K = 2"
STARTS = ({"S": 6, "R": 4}, {"S": 1, "R": 9}, {"S": 14, "R": 0.7})
UNSEEN = {"S": 9, "R": 6}


def model(more="", **changes):
    reactions = (f"{name}: {law}" for name, law in (REACTIONS | changes).items() if law)
    return "; ".join(["species S, P, Q, R", *reactions, VALUES, more])


PLAIN, SATURATING = model(), model(second="P -> Q; 2 * P / (K + P)")
# name: true model, given model, kind of edit, verdict, signed targets
FAULTS = {
    "a conversion": (model("Q -> S; 0.3 * Q"), PLAIN, "reaction", "missing", {"Q": -1, "S": 1}),
    "a binding step": (model("S + R -> Q; 0.1 * S * R"), PLAIN, "reaction", "missing", {"S": -1, "R": -1, "Q": 1}),
    "a fast equilibrium": (model("Q -> R; 4 * Q - 3 * R"), PLAIN, "reaction", "missing", {"Q", "R"}),
    "a turnover": (model("-> R; 3 - 0.9 * R"), PLAIN, "reaction", "missing", {"R"}),
    "an inhibited conversion": (model("S -> Q; 2 * S / (1 + R^2)"), PLAIN, "reaction", "missing", {"S": -1, "Q": 1}),
    "catalysed production": (model("-> Q; 0.3 * R"), PLAIN, "interaction", "missing", {"Q": 1}),
    "catalysed removal": (model("P -> ; 0.15 * R * P"), PLAIN, "interaction", "missing", {"P": -1}),
    "an inhibitor": (model(first="S -> P; k1 * S / (1 + 0.5 * R)"), PLAIN, "regulation", "missing", {"S": 1, "P": -1}),
    "an activator": (model(second="P -> Q; k2 * P * (1 + R)"), PLAIN, "regulation", "missing", {"P": -1, "Q": 1}),
    "a reverse step": (
        model(second="P + R -> Q + 2 S; 0.1 * P * R - 0.01 * Q * S^2"),
        model(second="P + R -> Q + 2 S; 0.1 * P * R"),
        "reverse",
        "missing",
        {"P": 1, "R": 1, "Q": -1, "S": -1},
    ),
    "a competitor": (
        model(second="P -> Q; 2 * P / (K + P + 1.5 * R)"),
        SATURATING,
        "missing_term",
        "missing",
        {"P": 1, "Q": -1},
    ),
    "a delay": (model("W -> Q; 0.5 * W; W = 0", second="P -> W; k2 * P"), PLAIN, "intermediate", "missing", None),
    "a steep repression": (
        model(make="-> S; 4 * v / (1 + (R / 2)^5)"),
        model(make="-> S; 4 * v"),
        "hill",
        "missing",
        {"S": -1},
    ),
    "a store": (model("Q -> W; 0.8 * Q - 0.3 * W; W = 0"), PLAIN, "absent_species", "missing", None),
    "a relay": (model("-> W; 0.3 * (R - W); -> Q; 0.5 * W; W = 0"), PLAIN, "absent_species", "missing", None),
    "a shared constant": (PLAIN, model(fade="R -> ; k1 * R"), "shared_constant", "parameter", {"R": 1}),
    "a held species": (PLAIN, model("const P"), "held_species", "missing", None),
    "a reaction too many": (PLAIN, model("P -> R; 0.3 * P"), "removal", "wrong", {"P": -1, "R": 1}),
    "a regulator too many": (PLAIN, model(clear="Q -> ; k3 * Q * (1 + R)"), "wrong_term", "wrong", {"Q": -1}),
    "an order": (model(first="S -> P; 0.15 * S^2"), PLAIN, "order", "wrong", {"S", "P"}),
    "a stoichiometry": (model(second="P -> 2 Q; k2 * P"), PLAIN, "stoichiometry", "wrong", {"Q": -1}),
    "a product": (model(second="P -> R; k2 * P"), PLAIN, "product", "wrong", {"Q": 1, "R": -1}),
    "a substrate": (model(second="S -> Q; k2 * S"), PLAIN, "substrate", "wrong", {"S", "P", "Q"}),
    "a rate constant": (PLAIN, model("k2 = 2.5"), "parameter", "parameter", {"P": 1, "Q": -1}),
    "a half-saturation": (SATURATING, f"{SATURATING} K = 0.2", "parameter", "parameter", {"P": 1, "Q": -1}),
    "an initial value": (model("Q = 5"), PLAIN, "initial_value", "parameter", {"Q": 1}),
    "a pulse": (model("-> P; 3 * exp(-(time - 5)^2)"), PLAIN, "outside_input", "exogenous", {"P": 1}),
}


def diagnose(true, given, seed=0, **options):
    data = measure(true, "SPQR", starts=STARTS, seed=seed)
    return sbml_bden.diagnose(given, data, conditions=conditions(STARTS), **options)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_named_and_repaired(name):
    true, given, kind, verdict, targets = FAULTS[name]
    result = diagnose(true, given)
    top = result.explanations[0]
    assert (top.kinds, top.verdict, result.explained, result.rejected) == ((kind,), verdict, True, True)
    assert targets in (None, top.targets, set(top.targets))
    real, ours = (course(each, TIMES, "SPQR", UNSEEN) for each in (true, result.corrected_sbml()))
    assert (np.abs(ours - real) < 0.04 * real.max(axis=0)).all()


def test_a_users_own_law_is_found():
    result = diagnose(model("Q -> S; 0.5 * Q * cos(time)^2"), PLAIN, extra=["Q -> S; k * Q * cos(time)^2"])
    assert (result.explanations[0].kinds, result.explained) == (("user",), True)


def test_a_users_own_mechanism_brings_its_species():
    true = model("Q -> W; 0.5 * Q; W -> S; 0.2 * W^2; W = 0")
    result = diagnose(true, PLAIN, extra=["Q -> W; ka * Q", "W -> S; kb * W^2"])
    assert (result.explanations[0].kinds, result.explained) == (("user",), True)
    real, ours = (course(each, TIMES, "W", UNSEEN) for each in (true, result.corrected_sbml()))
    assert np.allclose(ours, real, rtol=0.05)


def test_a_sketch_gets_all_its_reactions_back():
    result = diagnose(model("S + R -> Q; 0.1 * S * R"), model(first="", second="", clear=""))
    lost = [{"S": -1, "P": 1}, {"P": -1, "Q": 1}, {"Q": -1}, {"S": -1, "R": -1, "Q": 1}]
    edits = result.explanations[0].edits
    assert result.explained and len(edits) == 4 and all(each in [edit.targets for edit in edits] for each in lost)
    assert result.explanations[0].probability < min(each.probability for each in edits)


def test_constants_that_the_user_ties_move_together():
    given = model("k3 = 0.45")
    data = measure(model("k2 = 1.2; k3 = 1.2"), "SPQR", starts=STARTS)
    result = sbml_bden.diagnose(given, data, conditions=conditions(STARTS), constants={"k3": "k2"})
    assert [each.id for each in result.explanations[0].constants] == ["k2"]
    assert course(result.corrected_sbml(), TIMES, ["k3"])[0, 0] == pytest.approx(1.2, rel=0.03)
    with pytest.raises(sbml_bden.InputError, match="give the two one number"):
        sbml_bden.load_problem(PLAIN, data, conditions=conditions(STARTS), constants={"k3": "k2"})


def test_an_input_that_no_edit_describes_is_located():
    result = diagnose(model("-> P; 1.2 * sin(time)"), PLAIN)
    top = result.explanations[0]
    assert not result.explained
    assert (top.kinds, top.verdict, set(top.targets)) == (("hidden_input",), "exogenous", {"P"})


@pytest.mark.parametrize("seed", range(3))
def test_a_right_model_is_left_alone(seed):
    result = diagnose(PLAIN, PLAIN, seed)
    assert (result.explanations[0].verdict, result.explained, result.rejected) == ("none", True, False)
    assert result.corrected_sbml() == sbml_bden.read_model(PLAIN).sbml


def test_a_fault_beyond_the_candidates_is_unexplained():
    result = diagnose(model("-> P; 1.2 * sin(time)"), PLAIN, candidates=["removal"], forbid=["hidden_input"])
    assert (result.explanations[0].verdict, result.explained, result.rejected) == ("unexplained", False, True)
    assert "P" in [each["observable"] for each in result.diagnostics["misfit"]]
