"""Ordinary experiments on a model's genes: a few short courses, with at most one gene disturbed in each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sbml_bden.model.formula import minus, plus, times
from sbml_bden.model.model import Reaction
from sbml_bden.simulation.ensemble import Ensemble

DESIGNS = ("unperturbed", "displaced", "knocked down", "undeclared")
LEFT = 0.2  # of a gene, after a knock-down


def held(model, gene, level, rate):
    """The model with `gene` drawn to `level` at `rate`, which are numbers or constants."""
    pull = times(rate, minus(level, gene))
    if gene in model.rate_rules:
        return replace(model, rate_rules={**model.rate_rules, gene: plus(model.rate_rules[gene], pull)})
    return replace(
        model, reactions={**model.reactions, f"holding_{gene}": Reaction({}, {gene: 1.0}, model.flux(gene, pull))}
    )


def course(model, genes, clock):
    levels = Ensemble(model, clock).run(np.zeros(0))[:, [model.states.index(gene) for gene in genes]]
    return pd.DataFrame(np.maximum(levels, 0), pd.Index(clock, name="time"), genes)


def knocked_down(model, gene, untouched):
    """The course with `gene` held at a fifth of its mean in the `untouched` course."""
    clock = untouched.index.to_numpy()
    return course(held(model, gene, LEFT * float(untouched[gene].mean()), 100 / clock[1]), list(untouched), clock)


def noisy(frame, rng, noise=0.15):
    return frame * np.exp(noise * rng.standard_normal(frame.shape))


def ordinary(model, genes, step, design, rng):
    """Three courses of 12 to 24 points with 15 % noise, and the genes declared as driven in each.

    The first is unperturbed. The others are replicates of it, or have one gene displaced at the start or knocked down.
    """
    clock = np.linspace(0, step * rng.uniform(12, 40), rng.integers(12, 25))
    untouched = course(model, genes, clock)
    courses, driven = [untouched], [[]]
    for gene in rng.permutation(genes)[:2].tolist():
        if design == "displaced":
            start = float(untouched[gene].mean() * rng.choice([LEFT, 1 / LEFT]))
            courses.append(course(replace(model, initial={**model.initial, gene: start}), genes, clock))
        else:
            courses.append(untouched if design == "unperturbed" else knocked_down(model, gene, untouched))
        driven.append([gene] * (design == "knocked down"))
    return [noisy(each, rng) for each in courses], driven
