"""Posterior draws as a NetCDF file in ArviZ's layout."""

import io
from collections.abc import Mapping

import h5netcdf
import numpy as np


def write_draws(draws: Mapping[str, np.ndarray]) -> bytes:
    """`draws` are name: (chain, draw, knot), with the same chains and draws for every name."""
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        group = file.create_group("posterior")
        group.attrs["inference_library"] = "sbml-bden"
        for name, values in draws.items():
            dimensions = []
            for wish, size in zip(("chain", "draw", "knot"), values.shape, strict=False):
                fits = wish not in group.dimensions or group.dimensions[wish].size == size
                dimension = wish if fits else f"{wish}_{size}"
                if dimension not in group.dimensions:
                    group.dimensions[dimension] = size
                    group.create_variable(dimension, (dimension,), data=np.arange(size))
                dimensions.append(dimension)
            variable = group.create_variable(_netcdf_name(name), dimensions, data=values)
            variable.attrs["long_name"] = name
    return buffer.getvalue()


def read_draws(content: bytes) -> dict[str, np.ndarray]:
    with h5netcdf.File(io.BytesIO(content), "r") as file:
        variables = file["posterior"].variables.values()
        return {each.attrs["long_name"]: each[...] for each in variables if "long_name" in each.attrs}


def _netcdf_name(name: str) -> str:
    """A slash would start a group, and a state may well be called `chain`."""
    escaped = name.replace("%", "%25").replace("/", "%2F")
    return f"{escaped} (state)" if escaped.split("_")[0] in ("chain", "draw", "knot") else escaped
