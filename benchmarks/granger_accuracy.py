"""Accuracy of the network methods: python benchmarks/granger_accuracy.py [dream4] [real] [simulated] [noise]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from granger_simulator import simulate
from scipy.signal import lfilter

import granger

NETWORKS = Path(__file__).parents[2] / "shared" / "data" / "networks"
SETTINGS = {
    "default": {},
    "no perturbations": {"perturbations": False},
    "glg": {"method": "glg"},
    "group": {"method": "group"},
    "truncating": {"method": "truncating"},
}


def compare(label, cases):
    for name, settings in SETTINGS.items():
        networks = [(granger.infer(series, **settings), truth) for series, truth in cases]
        table = pd.DataFrame([granger.evaluate(network, truth) for network, truth in networks])
        edges = np.array([len(network.edges) for network, _ in networks])
        precision = (table["precision"] * edges).sum() / edges.sum() if edges.any() else np.nan
        print(
            f"{label:28}{name:18}AUPR {table['aupr'].mean():.3f}  AUROC {table['auroc'].mean():.3f}  "
            f"edges {edges.mean():5.1f}  precision {precision:.2f}  AUPR each {table['aupr'].round(2).tolist()[:3]}",
            flush=True,
        )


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
    """Seeds from 100 up had no part in choosing the default's constants."""
    for genes, experiments, design, hubs, count in [
        (100, 10, "lifted", True, 3),
        (50, 23, "relaxing", True, 3),
        (30, 6, "sustained", False, 5),
    ]:
        cases = [simulate(genes, experiments, design, 100 + seed, hubs) for seed in range(count)]
        compare(f"{genes} genes, {design}", cases)


def noise(repeats=100):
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
    parts = {part.__name__: part for part in (dream4, real, simulated, noise)}
    for name in sys.argv[1:] or parts:
        parts[name]()
