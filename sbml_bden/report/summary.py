"""The findings as strict JSON values: the content of result.json."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..findings import Explanation, Findings

FORMAT = 1


def summarise(findings: Findings) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "chi2": plain(findings.chi2),
        "points": len(findings.fit),
        "rejected": bool(findings.rejected),
        "explained": bool(findings.explained),
        "species": plain(findings.species),
        "blind_spots": list(findings.blind_spots),
        "explanations": [_explanation(each) for each in findings.explanations],
        "hidden_inputs": _bands(findings.hidden_inputs),
        "correlations": _columns(findings.correlations),
        "left_out": _columns(findings.left_out),
        "diagnostics": plain(findings.diagnostics),
        "settings": plain(findings.settings),
        "notes": list(findings.problem.notes),
        "checksums": dict(findings.problem.checksums),
    }


def plain(value: Any) -> Any:
    """Python's own types, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind == "f" and np.isfinite(value).all()
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    return value


def _explanation(explanation: Explanation) -> dict[str, Any]:
    fields = {name: value for name, value in vars(explanation).items() if name != "model"}
    fields["constants"] = [vars(each) for each in explanation.constants]
    fields["edits"] = [vars(each) for each in explanation.edits]
    return plain(fields | {"changes": explanation.model.changes})


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: plain(table[name].to_numpy()) for name in table}


def _bands(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    rows: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(zip(table["condition"].tolist(), table["name"].tolist(), strict=True)):
        rows.setdefault(key, []).append(row)
    columns = {name: table[name].to_numpy(float) for name in table.columns.drop(["condition", "name"])}
    bands: dict[str, dict[str, Any]] = {}
    for (condition, state), chosen in rows.items():
        bands.setdefault(str(condition), {})[state] = {name: plain(each[chosen]) for name, each in columns.items()}
    return bands
