from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest
from matplotlib.figure import Figure

import granger


@pytest.fixture(scope="module")
def network(chain):
    return granger.infer(chain().rename(columns={"A": "=A<1>", "C": r"$\no$ C"}))


def test_graphml_keeps_names_signs_and_lone_genes(network, tmp_path):
    network.save(tmp_path / "network.graphml")
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert list(graph) == network.genes
    assert set(graph.edges(data="sign")) == {("=A<1>", "B", 1), ("B", r"$\no$ C", -1)}


def test_sif(network):
    assert sorted(network.export("sif").decode().splitlines()) == [
        "'=A<1>\tactivates\tB",
        "B\trepresses\t$\\no$ C",
        "D",
        "E",
    ]


def test_names_stay_text_in_a_spreadsheet(network, tmp_path):
    network.save(tmp_path / "edges.csv")
    assert pd.read_csv(tmp_path / "edges.csv").set_index("source")["sign"].to_dict() == {"'=A<1>": 1, "B": -1}
    with pytest.raises(ValueError, match="csv, tsv, graphml or sif"):
        network.save(tmp_path / "edges.doc")
    assert not (tmp_path / "edges.doc").exists()


def test_plots_show_the_edges(network):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert len(network.plot_graph(left).patches) == 2
    signed = network.plot_matrix(right).images[0].get_array()
    assert signed[0, 1] > 0.5 and signed[1, 2] < -0.5
    figure.draw_without_rendering()


def test_sif_keeps_odd_names_apart_and_as_text(chain):
    names = {"A": "a\tb", "B": "a b", "C": "two\nlines", "D": ' "=1+1"', "E": "@home"}
    network = granger.infer(chain().rename(columns=names))
    assert sorted(network.export("sif").decode().splitlines()) == [
        '\' "=1+1"',
        "'@home",
        "a b\trepresses\ttwo\\nlines",
        "a\\tb\tactivates\ta b",
    ]
    assert "a b\t\n" in replace(network, edges=network.edges[:0]).export("sif").decode()
