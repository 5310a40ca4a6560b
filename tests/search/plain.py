"""Data and chi-squares from plain roadrunner, so that no test rests on the package's own simulator."""

import numpy as np
import pandas as pd
import roadrunner

import sbml_bden

TIMES = np.linspace(0.6, 12, 12)


def course(model, times, names, settings=()):
    """(time, name)"""
    runner = roadrunner.RoadRunner(model if model.startswith("<") else sbml_bden.read_model(model).sbml)
    runner.integrator.relative_tolerance, runner.integrator.maximum_time_step = 1e-9, max(times) / 50
    for name, value in dict(settings).items():
        runner[name] = value
    grid = np.union1d(times, [0.0])
    species = [*runner.model.getFloatingSpeciesIds(), *runner.model.getBoundarySpeciesIds()]
    keys = [f"[{name}]" if name in species else name for name in names]
    return np.array(runner.simulate(times=grid.tolist(), selections=keys))[np.searchsorted(grid, times)]


def measure(model, names, times=TIMES, noise=0.02, seed=0, starts=({},)):
    """A long table with a condition for each of the `starts`; the sd is `noise` times an observable's mean."""
    clean = np.array([course(model, times, names, start) for start in starts])
    sd = noise * np.abs(clean).mean(axis=(0, 1))
    index = pd.MultiIndex.from_product(
        [[f"c{n}" for n in range(len(starts))], times, list(names)], names=["condition", "time", "observable"]
    )
    noisy = clean + sd * np.random.default_rng(seed).standard_normal(clean.shape)
    return pd.DataFrame({"value": noisy.ravel(), "sd": np.broadcast_to(sd, clean.shape).ravel()}, index).reset_index()


def conditions(starts):
    return pd.DataFrame(list(starts)).assign(condition=[f"c{n}" for n in range(len(starts))])


def chi2(model, fit, starts=({},)):
    """Over a table with the columns condition, time, observable, value and sd."""
    total = 0.0
    for condition, rows in fit.groupby("condition"):
        names, which = np.unique(rows["observable"], return_inverse=True)
        simulated = course(model, rows["time"].to_numpy(), names, starts[int(condition[1:])])
        total += (((simulated[np.arange(len(rows)), which] - rows["value"]) / rows["sd"]) ** 2).sum()
    return total
