from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import sbml_bden
from sbml_bden import InputError, diagnose

CHAIN = "first: A -> B; k1 * A; second: B -> C; k2 * B; A = 10; B = 0; C = 0; k1 = 0.8; k2 = 0.5"
TIMES = np.linspace(0.5, 10, 12)


def measure(model, observables=None):
    return sbml_bden.simulate_measurements(model, TIMES, observables, noise=0.02)


def kinds(result):
    return {kind for each in result.explanations for kind in each.kinds}


@pytest.fixture(scope="module")
def data():
    return measure(f"{CHAIN}; C -> ; 0.3 * C")


def test_no_candidates_leaves_hidden_inputs_that_locate_the_fault(data):
    result = diagnose(CHAIN, data, candidates=[])
    assert kinds(result) == {"hidden_input"}
    assert result.species["C"] > 0.95 and result.species["A"] < 0.05
    assert not result.explained


def test_only_the_named_kinds_are_tried(data):
    assert kinds(diagnose(CHAIN, data, candidates=["parameter"])) <= {"parameter", "hidden_input"}
    assert diagnose(CHAIN, data, candidates="reaction").explanations[0].kinds == ("reaction",)


def test_forbidden_kinds_are_not_tried(data):
    forbidden = ["reaction", "interaction", "hidden_input"]
    assert kinds(diagnose(CHAIN, data)) & set(forbidden)
    assert not kinds(diagnose(CHAIN, data, forbid=forbidden)) & set(forbidden)


def test_a_weight_moves_the_odds():
    twins = "A -> ; 0.5 * A; B -> ; 0.5 * B; C -> ; 0.6 * C; A = 4; B = 4; C = 0"
    data = measure(f"{twins}; A -> A + C; 0.5 * A", ["C"])

    def catalysed(weight):
        result = diagnose(twins, data, candidates={"interaction": weight})
        return sum(each.probability for each in result.explanations if each.kinds == ("interaction",))

    assert catalysed(0.01) + 0.3 < catalysed(100)


def test_a_users_own_candidate_wins_where_the_library_has_no_such_law():
    data = measure(f"{CHAIN}; C -> A; 0.4 * C * sin(time)^2")
    top = diagnose(CHAIN, data, extra=["C -> A; k * C * sin(time)^2", "B -> ; q * B"]).explanations[0]
    assert (top.kinds, top.targets) == (("user",), {"C": -1, "A": 1})
    (constant,) = top.constants
    assert constant.value == pytest.approx(0.4, rel=0.03)
    assert constant.lower < constant.value < constant.upper


def test_a_protected_species_is_never_blamed(data):
    result = diagnose(CHAIN, data, protect="C")
    assert result.species["C"] == 0


@pytest.mark.parametrize("name", ["k2", "second"])
def test_a_protected_constant_or_reaction_stays_as_it_is(name):
    data, model = measure(f"{CHAIN}; k2 = 2"), sbml_bden.read_model(CHAIN)
    assert diagnose(model, data).explanations[0].model.initial["k2"] == pytest.approx(2, rel=0.05)
    for each in diagnose(model, data, protect=[name]).explanations:
        assert each.model.initial["k2"] == 0.5
        assert name == "k2" or each.model.reactions["second"] == model.reactions["second"]


@pytest.mark.parametrize("regulator", ["A", "B"])
def test_a_network_breaks_a_tie(regulator):
    twins = "A -> ; 0.5 * A; B -> ; 0.5 * B; C -> ; 0.6 * C; A = 4; B = 4; C = 0"
    scores = pd.DataFrame(0.0, list("ABC"), list("ABC"))
    scores.loc[regulator, "C"] = 1.0
    result = diagnose(twins, measure(f"{twins}; A -> A + C; 0.5 * A"), network=SimpleNamespace(scores=scores))
    assert result.explanations[0].sources == (regulator,)


def test_two_faults_are_found_unless_one_edit_is_the_limit():
    data = measure(f"{CHAIN}; C -> ; 0.3 * C; -> A; 1")
    assert diagnose(CHAIN, data).explanations[0].targets == {"C": -1, "A": 1}
    assert max(len(each.kinds) for each in diagnose(CHAIN, data, max_edits=1).explanations) == 1


def test_the_same_seed_gives_the_same_result_and_another_other_draws(data):
    first, again, other = (diagnose(CHAIN, data, candidates=[], seed=seed) for seed in (3, 3, 4))
    assert first.to_dict() == again.to_dict()
    assert first.corrected_sbml() == again.corrected_sbml()
    assert not first.hidden_inputs.equals(other.hidden_inputs)
    assert other.species == pytest.approx(first.species, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": ["reactions"]}, "reactions.*Choose from"),
        ({"forbid": "nothing"}, "nothing.*Choose from"),
        ({"candidates": {"reaction": -1}}, "from 0 on"),
        ({"extra": "A -> B"}, "needs a rate law"),
        ({"extra": "A -> Q; k * A"}, "Q"),
        ({"protect": "k3"}, "k3"),
        ({"max_edits": 0}, "1 or more"),
        ({"sampler": "gibbs"}, "gibbs"),
    ],
)
def test_bad_options_get_a_message(data, options, message):
    with pytest.raises(InputError, match=message):
        diagnose(CHAIN, data, **options)


def test_a_protected_species_shields_the_constants_of_its_reactions():
    given = "A = 10; B = 0; k = 0.1; A -> B; k * A"
    data = sbml_bden.simulate_measurements(given.replace("0.1", "0.6"), range(1, 7), noise=0.01)
    assert diagnose(given, data).explanations[0].kinds == ("parameter",)
    assert not any("parameter" in each.kinds for each in diagnose(given, data, protect="B").explanations)


def test_a_file_that_cannot_be_simulated_is_not_exported(data, monkeypatch):
    from sbml_bden.conclusion import files

    real = files.simulate_file

    def simulate_file(objective, model, parameters):
        if model is not objective.problem.model:
            raise InputError("it reaches no steady state")
        return real(objective, model, parameters)

    monkeypatch.setattr(files, "simulate_file", simulate_file)
    result = diagnose(CHAIN, data)
    assert result.corrected_sbml() == result.problem.model.sbml and not result.explained
    assert "cannot be simulated on its own" in str(result)
