import numpy as np
import pandas as pd
import pytest

import sbml_bden
from sbml_bden.cli import main
from sbml_bden.network.genes import pick_genes

RING = """
-> a; 2 / (1 + c^2); a -> ; a
-> b; 2 * a^2 / (1 + a^2); b -> ; b
-> c; {rate}; c -> ; c
a = 1; b = 1; c = 1; a is "Alpha"
"""


def links(graph):
    return {pair: sign for pair, sign in graph.stack().items() if sign}


def pairs(table):
    return set(zip(table["source"], table["target"], strict=True))


def test_repressilator(shared):
    network = sbml_bden.infer_network(shared / "data/biomodels/BIOMD0000000012.xml")
    assert network.picked == dict.fromkeys("XYZ", "SBO term")
    assert links(network.model_graph) == {("X", "Y"): -1, ("Y", "Z"): -1, ("Z", "X"): -1}
    assert network.accuracy["aupr"] > 0.9 and network.accuracy["right_sign"] == 1


@pytest.mark.parametrize(("method", "least"), [("bayesian", 0.8), ("glg", 0.5)])
def test_dream6_is_collapsed_over_its_proteins(method, least):
    network = sbml_bden.infer_network("dream6", method=method)
    activations = dict.fromkeys([("m1", "m2"), ("m1", "m3"), ("m1", "m4")], 1)
    repressions = dict.fromkeys([("m6", "m2"), ("m2", "m3"), ("m5", "m4"), ("m4", "m5"), ("m4", "m6")], -1)
    assert links(network.model_graph) == activations | repressions
    assert network.accuracy["aupr"] > least
    assert "Genes (id): m1, m2, m3, m4, m5, m6" in str(network)


def test_graph_multiplies_signs_and_sees_rules_but_not_switched_off_terms():
    model = """
    compartment cell = 4; species a in cell, h in cell
    -> a; 1 + off * b; a -> ; cell * a; -> h; 1 / (1 + a); h -> ; h
    free := 1 / (1 + h); b' = free - b; a = 1; h = 1; b = 1; off = 0
    """
    network = sbml_bden.infer_network(model, ["a", "b"], experiments=10)
    assert links(network.model_graph) == {("a", "b"): 1}
    assert network.scores.loc["a", "b"] > network.scores.loc["b", "a"]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ('a.sboTerm = SBO:0000278; b is "Per mRNA"', {"a": "SBO term", "b": "name"}),
        (
            'b identity "http://identifiers.org/chebi/CHEBI:33699"\nc is "transcript"; a is "transcription factor"',
            {"b": "annotation", "c": "name"},
        ),
        ("", dict.fromkeys("abc", "fewer than two species look like genes, so all states")),
    ],
)
def test_genes_are_picked_with_a_reason(marks, expected):
    assert pick_genes(sbml_bden.read_model(RING.format(rate="b") + marks)) == expected


@pytest.fixture(scope="module")
def measured():
    """In truth b activates c."""
    return sbml_bden.infer_network(RING.format(rate="b"), seed=1)


def test_measured_series_show_what_the_model_lacks_and_the_reverse(measured):
    data = [frame.rename(columns={"a": "alpha"}).assign(extra=1.0) for frame in measured.series]
    network = sbml_bden.infer_network(RING.format(rate="a"), data=data, driven=measured.driven)
    assert sorted(network.genes) == ["a", "b", "c", "extra"]
    assert pairs(network.missing_from_model) == {("b", "c")}
    assert pairs(network.missing_from_data) == {("a", "c")}
    assert "not compared: extra" in str(network)


def test_a_link_that_a_late_stimulus_opens_is_not_called_missing(measured):
    model = RING.format(rate="0.1 + on * b") + "on = 0; at time > 5000: on = 1"
    data = [frame.set_axis(frame.index + 10_000) for frame in measured.series]
    assert sbml_bden.infer_network(model, data=data, driven=measured.driven).model_graph.loc["b", "c"] == 1


def test_an_opposite_sign_is_reported(measured):
    table = sbml_bden.infer_network(
        RING.format(rate="1 / (1 + b)"), data=measured.series, driven=measured.driven
    ).comparison
    assert pairs(table[table["status"] == "opposite sign"]) == {("b", "c")}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"genes": ["a", "Alphaa"]}, "did you mean a"),
        ({"genes": ["a", "k"]}, "k is constant"),
        ({"genes": ["a"]}, "at least two"),
        ({"noise": -1}, "noise >= 0"),
        ({"data": pd.DataFrame(np.eye(8))}, "Fewer than two"),
        ({"data": pd.DataFrame(np.eye(8, 2), columns=["a", "Alpha"])}, "stand for a"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(sbml_bden.InputError, match=message):
        sbml_bden.infer_network(RING.format(rate="k * b") + "k = 1", **settings)


def test_command_takes_a_model_a_table_or_both(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["network", "repressilator", "--experiments", "10"]) == 0
    assert "Genes (name): X, Y, Z" in capsys.readouterr().out
    saved = {path.name for path in (tmp_path / "repressilator_network").iterdir()}
    assert saved >= {"edges.csv", "scores.csv", "network.graphml", "network.sif", "graph.svg", "comparison.csv"}

    series = "repressilator_network/series.csv"
    assert main(["network", series, "--method", "glg", "-o", "alone"]) == 0
    assert pd.read_csv("alone/scores.csv", index_col=0).index.tolist() == list("XYZ")
    assert main(["network", "repressilator", series, "-o", "both"]) == 0
    assert pairs(pd.read_csv("both/comparison.csv")) >= {("X", "Y"), ("Y", "Z"), ("Z", "X")}

    (tmp_path / "both/edges.csv").write_bytes(original := (tmp_path / series).read_bytes())
    assert main(["network", "both/edges.csv", "-o", "both"]) == 1
    assert (tmp_path / "both/edges.csv").read_bytes() == original
