"""Findings to and from strict JSON values, without loss. docs/results.md describes the encoding."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.problem import Condition, Measurements, Observable, Period, Problem, Uncertainty
from ..findings import EditFinding, Estimate, Explanation, Findings
from ..model.formula import Call
from ..model.model import Event, Model, Reaction, Species

# Loading builds these classes and no others.
_RECORDS = {
    kind.__name__: kind
    for kind in (Condition, Estimate, Event, Explanation, Measurements, Model, Observable, Problem, Reaction, Species)
    + (EditFinding, Period, Uncertainty)
}


def encode_findings(findings: Findings) -> dict[str, Any]:
    """Everything but the draws."""
    names = [each.name for each in fields(Findings) if each.name not in ("problem", "draws")]
    encoded = {name: _encode(getattr(findings, name), findings.problem.model) for name in names}
    return {"problem": _encode(findings.problem, None), **encoded}


def decode_findings(encoded: Mapping[str, Any], draws: Mapping[str, np.ndarray]) -> Findings:
    problem = _decode(encoded["problem"], None)
    rest = {name: _decode(value, problem.model) for name, value in encoded.items() if name != "problem"}
    return Findings(problem=problem, draws=draws, **rest)


def _encode(value: Any, base: Model | None) -> Any:
    """Every JSON object has one key, which names its type. An edited model holds what differs from `base`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Call):
        return {"call": [value.op, *(_encode(each, base) for each in value.args)]}
    if isinstance(value, tuple):
        return [_encode(each, base) for each in value]
    if isinstance(value, list):
        return {"list": [_encode(each, base) for each in value]}
    if isinstance(value, Mapping):
        return {"map": {key: _encode(each, base) for key, each in value.items()}}
    if isinstance(value, pd.DataFrame):
        return {"table": {name: _column(value[name]) for name in value}}
    if isinstance(value, np.ndarray):
        return {"array": _column(value)}
    parts = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Model) and base is not None:
        edits = {name: _encode(each, base) for name, each in parts.items() if each != getattr(base, name)}
        return {"edited": edits}
    return {type(value).__name__: {name: _encode(each, base) for name, each in parts.items()}}


def _column(column: Any) -> dict[str, Any]:
    values = np.asarray(column)
    if values.dtype.kind in "biuf" and np.isfinite(values).all():
        return {"type": values.dtype.name, "values": values.tolist()}
    kind = values.dtype.name if values.dtype.kind == "f" else "object"
    return {"type": kind, "values": [_encode(each, None) for each in values.tolist()]}


def _decode(value: Any, base: Model | None) -> Any:
    if isinstance(value, list):
        return tuple(_decode(each, base) for each in value)
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    match kind:
        case "float":
            return float(content)
        case "call":
            return Call(content[0], _decode(content[1:], base))
        case "list":
            return list(_decode(content, base))
        case "array":
            return np.array(_decode(content["values"], base), content["type"])
        case "table":
            return pd.DataFrame({name: _decode({"array": column}, base) for name, column in content.items()})
    parts = {name: _decode(each, base) for name, each in content.items()}
    if kind == "edited" and base is not None:
        return replace(base, **parts)
    return parts if kind == "map" else _RECORDS[kind](**parts)
