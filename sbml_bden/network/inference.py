"""From a model, with or without measured series, to a network."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import granger
from granger.series import Series

from ..data.names import Names
from ..errors import InputError
from ..model.model import Model
from ..sbml.read import read_model
from .comparison import ModelNetwork
from .experiments import Laboratory
from .genes import named_genes, pick_genes

POINTS = 41


def infer_network(
    model: Any,
    genes: Iterable[str] | None = None,
    seed: int = 0,
    *,
    data: Any = None,
    method: str = "bayesian",
    max_lag: int | None = None,
    regulators: Iterable[str] | None = None,
    driven: Any = None,
    samples: Any = None,
    fdr: float = 0.1,
    perturbations: bool = True,
    scale: str | None = None,
    noise: float = 0.1,
    experiments: int = 40,
    points: int = POINTS,
    time_step: float | None = None,
) -> ModelNetwork:
    """Infer a gene network, and compare it with the model's own.

    genes: ids or names. By default, the measured species, or else those that the file marks as genes or RNA.
    data: measured series, in any form that `granger.infer` takes. Without them, the model is simulated.
    method, max_lag, regulators, driven, samples, fdr, perturbations, scale: as in `granger.infer`.
    noise, experiments, points, time_step: of the simulation. The noise is relative; the step follows from the model.
    """
    if experiments < 1 or points < 2 or not 0 <= noise < np.inf or not (time_step is None or 0 < time_step < np.inf):
        raise InputError(
            "A simulation needs experiments >= 1, points >= 2, noise >= 0 and time_step > 0, "
            f"not {experiments}, {points}, {noise} and {time_step}."
        )
    model = read_model(model)
    try:
        if data is None:
            picked = pick_genes(model) if genes is None else named_genes(model, genes)
            laboratory = Laboratory(model, list(picked), points, time_step)
            series, driven = laboratory.measure(experiments, noise, np.random.default_rng(seed))
            graph, scale, source = laboratory.graph, "levels", granger.as_series(series, driven)
        else:
            picked, source = _measured(model, data, driven, samples, genes)
            series = source.frames()
            graph = _graph_until(model, list(picked), max(frame.index.max() for frame in series))
        if regulators is not None:
            regulators = _ids(model, regulators)
        network = granger.infer(
            source,
            method,
            max_lag=max_lag,
            regulators=regulators,
            fdr=fdr,
            perturbations=perturbations and data is not None,  # the simulated ones are all known
            scale=scale,
            seed=seed,
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    return ModelNetwork(**vars(network), picked=picked, model_graph=graph, series=series)


def _graph_until(model: Model, genes: list[str], end: float) -> pd.DataFrame:
    """The model's graph, with the links that open only later in the measurements, as after a stimulus."""
    laboratory = Laboratory(model, genes, POINTS)
    graph, step = laboratory.graph, end / (POINTS - 1)
    if step > laboratory.step:
        with suppress(InputError):  # the series need not be in the model's unit of time
            return graph.where(graph != 0, Laboratory(model, genes, POINTS, step).graph)
    return graph


def _ids(model: Model, labels: Iterable[Any]) -> list[Any]:
    """Labels that the model does not know stay as they are."""
    names, labels = Names(model), [labels] if isinstance(labels, str) else labels
    return [meaning.id if (meaning := names.resolve(str(label))) else label for label in labels]


def _measured(
    model: Model, data: Any, driven: Any, samples: Any, genes: Iterable[str] | None
) -> tuple[dict[str, str], Series]:
    """The genes to compare, and the series under the model's ids."""
    series = granger.as_series(data, driven, samples, lambda label: _ids(model, [label])[0])
    ids = _ids(model, series.genes)
    if twice := [str(name) for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"Several columns of the series stand for {', '.join(twice)}; keep one.")
    series = replace(series, genes=tuple(ids))
    if genes is not None:
        picked = named_genes(model, genes)
        if absent := [gene for gene in picked if gene not in ids]:
            raise InputError(f"The series have no measurements of {', '.join(absent)}.")
        return picked, series.only(list(picked))
    picked = {name: "measured" for name in ids if name in model.states}
    if len(picked) < 2:
        raise InputError(
            f"Fewer than two of the series' genes ({', '.join(map(str, ids[:8]))}) are states of the model "
            f"({', '.join(model.states[:8])}). Name the columns by the species' ids or names."
        )
    return picked, series
