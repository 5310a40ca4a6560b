"""A model with species and no reactions, and noise-free data: the reactions are read off."""

import numpy as np
import pytest
from plain import TIMES, conditions, course, measure

import sbml_bden
from sbml_bden.inference.subset import Subsets

SPECIES = "species E, S, C, P; E = 1; S = 5; C = 0; P = 0"
TRUE = f"{SPECIES}; E + S -> C; 0.8 * E * S - 0.3 * C; C -> E + P; 0.9 * C; P -> ; 0.6 * P / (1.5 + P)"
STARTS = ({"E": 1.0, "S": 5.0, "P": 0.0}, {"E": 2.0, "S": 2.0, "P": 3.0}, {"E": 0.4, "S": 8.0, "P": 1.0})


def test_every_reaction_comes_back_with_its_law():
    data = measure(TRUE, "ESCP", np.linspace(0, 3.4, 35) ** 2, noise=0, starts=STARTS).drop(columns="sd")
    result = sbml_bden.diagnose(SPECIES, data, conditions=conditions(STARTS))
    effects = sorted(sorted(each.targets.items()) for each in result.explanations[0].edits)
    assert effects == [[("C", -1), ("E", 1), ("P", 1)], [("C", 1), ("E", -1), ("S", -1)], [("P", -1)]]
    ours, real = (course(each, TIMES, "ESCP", {"E": 3, "S": 12}) for each in (result.corrected_sbml(), TRUE))
    assert result.explained and ours == pytest.approx(real, abs=0.02)


def test_two_columns_that_nearly_cancel_are_found():
    random = np.random.default_rng(0)
    columns = random.standard_normal((200, 30))
    columns[:, 7] = columns[:, 3] + 0.01 * random.standard_normal(200)
    target = 50 * (columns[:, 3] - columns[:, 7]) + columns[:, 20]
    subsets = Subsets(columns, target, np.full((30, 2), 4.0), range(30), 30.0, 1e-9)
    chosen = sorted(subsets.pruned(list(range(30))))
    assert chosen == [3, 7, 20] and subsets.solved(chosen)[0] == pytest.approx([50, -50, 1])
