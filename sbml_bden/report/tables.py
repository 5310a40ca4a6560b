"""The findings as tables."""

from dataclasses import asdict

import pandas as pd

from ..data.periods import is_timed, timed_rows
from ..data.problem import Problem, marks
from ..findings import Findings
from ..model.formula import Call, text


def all_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    ranked = list(enumerate(findings.explanations, start=1))
    explanations = [
        {
            "rank": rank,
            "verdict": each.verdict,
            "probability": each.probability,
            "group": each.group,
            "group_probability": each.group_probability,
            "chi2": each.chi2,
            "description": each.description,
            "targets": ", ".join(f"{name} {sign:+d}" for name, sign in each.targets.items()),
            "sources": ", ".join(each.sources),
        }
        for rank, each in ranked
    ]
    constants = [{"rank": rank, **asdict(constant)} for rank, each in ranked for constant in each.constants]
    species = [(name, chance, name in findings.blind_spots) for name, chance in findings.species.items()]
    amended = {} if findings.amended is None else {"amended": data_tables(findings.amended_problem)["measurements"]}
    return amended | {
        "explanations": pd.DataFrame(explanations),
        "constants": pd.DataFrame(constants, columns=["rank", "id", "before", "value", "lower", "upper"]),
        "species": pd.DataFrame(species, columns=["name", "probability", "blind_spot"]),
        **{name: each for name, each in vars(findings).items() if isinstance(each, pd.DataFrame) and len(each)},
    }


def data_tables(problem: Problem) -> dict[str, pd.DataFrame]:
    """The measurements and conditions as they were read."""
    given = problem.measurements
    measurements = {
        "condition": [problem.conditions[index].name for index in given.condition],
        "time": given.time,
        "observable": [problem.observables[index].name for index in given.observable],
        "value": given.value,
        "sd": given.sd,
        **marks(problem),
    }
    conditions: list[dict] = [
        {"condition": each.name} | {name: text(v) if isinstance(v, Call) else v for name, v in each.settings.items()}
        for each in problem.conditions
    ]
    if is_timed(problem):
        conditions = [row for each in problem.conditions for row in timed_rows(problem.model, each)]
    return {"measurements": pd.DataFrame(measurements), "conditions": pd.DataFrame(conditions)}


def chi2_by(fit: pd.DataFrame, column: str) -> pd.DataFrame:
    """Columns nominal, corrected and points, for each condition or observable."""
    squares = pd.DataFrame({model: fit[f"{model}_residual"] ** 2 for model in ("nominal", "corrected")})
    return squares.assign(points=1).groupby(fit[column], sort=False).sum()


def worst(fit: pd.DataFrame, column: str, most: int) -> list[str]:
    """The `most` conditions or observables that either model fits worst, in the data's order."""
    misfit = chi2_by(fit, column)[["nominal", "corrected"]].max(axis=1)
    return misfit.index[misfit.index.isin(misfit.nlargest(most).index)].tolist()


def not_zero(bands: pd.DataFrame) -> pd.DataFrame:
    return bands[(bands["lower"] != 0) | (bands["upper"] != 0)]
