"""CPU time and peak memory of the default, beside LassoCV gene by gene: python benchmarks/granger_speed.py [GENES]

LassoCV gets the easiest version of the task, one lag, and is timed on a sample of the genes.
"""

import resource
import sys
import time

import pandas as pd
from granger_simulator import simulate
from threadpoolctl import threadpool_limits

import granger

MODULE = 250  # genes that are simulated together


def main(genes, sampled=10):
    modules = [simulate(MODULE, 10, "lifted", seed, points=20)[0] for seed in range(genes // MODULE)]
    series = [pd.concat(parts, axis=1, ignore_index=True) for parts in zip(*modules, strict=True)]
    granger.infer([part.iloc[:, :5] for part in series])  # load the compiled sampler
    start = time.process_time()
    network = granger.infer(series)
    ours = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(network.genes)} genes by 200 points: {ours:.1f} s, {peak:.2f} GB, {len(network.edges)} edges")

    from sklearn.linear_model import LassoCV

    past, present = pd.concat(part[:-1] for part in series), pd.concat(part[1:] for part in series)
    past = (past - past.mean()) / past.std()
    start = time.process_time()
    for gene in present.sample(sampled, axis=1, random_state=0):
        LassoCV().fit(past.to_numpy(), present[gene])
    theirs = (time.process_time() - start) * len(network.genes) / sampled
    print(f"LassoCV, scaled up from {sampled} genes: {theirs:.0f} s, {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
