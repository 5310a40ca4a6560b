"""A model with species and no reactions, and noise-free data: the reactions are read off."""

import numpy as np
import pytest
from plain import TIMES, conditions, course, measure

import sbml_bden
from sbml_bden.inference.subset import Subsets
from sbml_bden.search.curves import Curve

SPECIES = "species E, S, C, P; E = 1; S = 5; C = 0; P = 0"
TRUE = f"{SPECIES}; E + S -> C; 0.8 * E * S - 0.3 * C; C -> E + P; 0.9 * C; P -> ; 0.6 * P / (1.5 + P)"
STARTS = ({"E": 1.0, "S": 5.0, "P": 0.0}, {"E": 2.0, "S": 2.0, "P": 3.0}, {"E": 0.4, "S": 8.0, "P": 1.0})
STATES = ((3.0, 1.0, 0.2), (0.5, 3.0, 1.0), (5.0, 0.4, 3.0), (1.0, 1.5, 0.1))


def test_every_reaction_comes_back_with_its_law():
    data = measure(TRUE, "ESCP", np.linspace(0, 3.4, 35) ** 2, noise=0, starts=STARTS).drop(columns="sd")
    result = sbml_bden.diagnose(SPECIES, data, conditions=conditions(STARTS))
    effects = sorted(sorted(each.targets.items()) for each in result.explanations[0].edits)
    assert effects == [[("C", -1), ("E", 1), ("P", 1)], [("C", 1), ("E", -1), ("S", -1)], [("P", -1)]]
    ours, real = (course(each, TIMES, "ESCP", {"E": 3, "S": 12}) for each in (result.corrected_sbml(), TRUE))
    assert result.explained and ours == pytest.approx(real, abs=0.02)


OTHERS = {
    "competitor": "A -> B; 1.2 * A / (0.8 * (1 + C / 0.5) + A); B -> C; 0.4 * B; C -> ; 0.3 * C",
    "repressor": "-> A; 2 / (1 + (C / 1.5)^4); A -> B; 0.7 * A; B -> C; 0.5 * B; C -> ; 0.6 * C",
    "fast pair": "A -> B; 40 * A - 25 * B; 2 B -> C; 0.3 * B^2",
    "branches": "A -> B; 0.5 * A; A -> C; 0.5 * A; C -> B; 0.2 * C",
    "predator": "-> A; 0.6 * A; A -> B; 0.3 * A * B; B -> ; 0.5 * B; B -> C; 0.2 * B",
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_network_that_was_read_off_predicts_a_new_start(name):
    species = "species A, B, C; A = 3; B = 1; C = 0.2"
    true, starts = f"{species}; {OTHERS[name]}", [dict(zip("ABC", each, strict=True)) for each in STATES]
    data = measure(true, "ABC", np.linspace(0, 3.4, 35) ** 2, noise=0, starts=starts).drop(columns="sd")
    result = sbml_bden.diagnose(species, data, conditions=conditions(starts))
    ours, real = (course(each, TIMES, "ABC", {"A": 2, "B": 2, "C": 2}) for each in (result.corrected_sbml(), true))
    assert result.explained and ours == pytest.approx(real, abs=0.01)
    assert len(result.explanations[0].edits) <= OTHERS[name].count("->")


def test_a_fast_start_does_not_spoil_the_rest_of_a_curve():
    times, between = np.arange(16.0), np.arange(1.5, 15)
    values, errors = Curve(times, 2 + np.sin(0.3 * times) + 5 * np.exp(-40 * times)).at(between)
    assert values == pytest.approx(2 + np.sin(0.3 * between), abs=5e-4) and errors.max() < 5e-3


def test_two_columns_that_nearly_cancel_are_found():
    random = np.random.default_rng(0)
    columns = random.standard_normal((200, 30))
    columns[:, 7] = columns[:, 3] + 0.01 * random.standard_normal(200)
    target = 50 * (columns[:, 3] - columns[:, 7]) + columns[:, 20]
    subsets = Subsets(columns, target, np.full((30, 2), 4.0), range(30), 30.0, 1e-9)
    chosen = sorted(subsets.pruned(list(range(30))))
    assert chosen == [3, 7, 20] and subsets.solved(chosen)[0] == pytest.approx([50, -50, 1])
