"""Accuracy of each method: python benchmarks/granger_accuracy.py [dream4] [real] [simulated] [further] [noise]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from granger_simulator import simulate
from granger_trees import importances
from scipy.signal import lfilter

import granger
from granger.metrics import as_adjacency

NETWORKS = Path(__file__).parents[2] / "shared" / "data" / "networks"
SETTINGS = {
    "default": {},
    "no perturbations": {"perturbations": False},
    "glg": {"method": "glg"},
    "group": {"method": "group"},
    "truncating": {"method": "truncating"},
}


def summary(label, results):
    """One line for pairs of a network, or its scores alone, and the true matrix. Edges are pooled over the pairs."""
    line = f"{label:50}AUPR {np.nanmean([granger.evaluate(*each)['aupr'] for each in results]):.3f}"
    if isinstance(results[0][0], granger.Network):
        edges, ties, total = [], [], 0
        for network, truth in results:
            true = pd.DataFrame(as_adjacency(truth, network.genes) != 0, network.genes, network.genes)
            total += true.sum(axis=None) - np.trace(true)
            for edge in network.edges.itertuples():
                edges.append((true.loc[edge.source, edge.target], getattr(edge, "probability", 0)))
            for _, tie in network.ties.groupby("tie"):
                ties.append(any(true.loc[pair] for pair in zip(tie["source"], tie["target"], strict=True)))
        right, sure = sum(true for true, _ in edges), [true for true, probability in edges if probability >= 0.9]
        line += f"  false {len(edges) - right} of {len(edges)}  recall {right / total:.2f}"
        line += f"  right at 0.9: {sum(sure)} of {len(sure)}  ties with a true edge: {sum(ties)} of {len(ties)}"
    print(line, flush=True)


def compare(label, cases):
    for name, chosen in SETTINGS.items():
        summary(f"{label}, {name}", [(granger.infer(series, **chosen), truth) for series, truth in cases])
    summary(f"{label}, dynGENIE3's method", [(importances(series), truth) for series, truth in cases])


def dream4():
    for size in (100, 10):
        folder = NETWORKS / "dream4"
        cases = [
            (
                folder / f"insilico_size{size}_{number}_timeseries.tsv",
                pd.read_csv(folder / f"DREAM4_GoldStandard_InSilico_Size{size}_{number}.tsv", sep="\t", header=None),
            )
            for number in (1, 2)
        ]
        compare(f"DREAM4 size {size}", cases)


def real():
    paths = [NETWORKS / name for name in ("hela/series.csv", "irma/switch_on.csv", "irma/switch_off.csv")]
    compare("HeLa, IRMA on, IRMA off", [(path, pd.read_csv(path.with_name("edges.csv"))) for path in paths])


def simulated():
    for genes, experiments, design, hubs, count in [
        (100, 10, "lifted", True, 3),
        (50, 23, "relaxing", True, 3),
        (30, 6, "sustained", False, 5),
    ]:
        cases = [simulate(genes, experiments, design, 100 + seed, hubs) for seed in range(count)]
        compare(f"{genes} genes, {design}", cases)


def further():
    """The default alone, on more networks. Those of ten genes have the designs of DREAM4 and DREAM3."""
    for genes, experiments, design, hubs, count in [
        (100, 10, "lifted", True, 6),
        (50, 23, "relaxing", True, 3),
        (30, 6, "sustained", False, 20),
        (10, 5, "lifted", True, 20),
        (10, 4, "relaxing", True, 20),
    ]:
        cases = (simulate(genes, experiments, design, 200 + seed, hubs) for seed in range(count))
        summary(f"{count} more of {genes} genes, {design}", [(granger.infer(series), truth) for series, truth in cases])


def noise(repeats=40):
    rng = np.random.default_rng(100)

    def white():
        return rng.standard_normal((97, 10))

    def correlated():
        return 0.5 * white() + rng.standard_normal((97, 1))

    kinds = {
        "white": white,
        "autocorrelated (0.8)": lambda: lfilter([1], [1, -0.8], white(), axis=0),
        "correlated between genes (0.8)": correlated,
        "both": lambda: lfilter([1], [1, -0.8], correlated(), axis=0),
        "random walks": lambda: white().cumsum(axis=0),
        "moving average of 5": lambda: lfilter(np.ones(5), [1], white(), axis=0),
    }
    for kind, draw in kinds.items():
        default = np.mean([len(granger.infer(draw()[50:]).edges) for _ in range(repeats)])
        paper = np.mean([len(granger.infer(draw()[50:], "glg").edges) for _ in range(repeats // 5)])
        print(f"{kind:32}edges: default {default:.2f}, glg {paper:.1f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dream4, real, simulated, further, noise)}
    for name in sys.argv[1:] or parts:
        parts[name]()
