"""A fit and a comparison in a modeller's words, shared by the terminal and the report."""

import pandas as pd

from ..calibration.profiles import Profile
from ..conclusion import misfit
from ..report.names import name_of, printable, readable
from ..report.words import chance, count, estimated_sd, listing, number, variation
from .estimates import Estimates

SAME_OPTIMUM = 1.0  # in log-likelihood
MOST_ROWS = 40
UNFINISHED = "The search stopped before it was done, so a better fit may exist."


def headline(result: Estimates) -> str:
    if result.adequate:
        return "The fit is adequate: what it leaves looks like noise"
    return "The fit is not adequate: what it leaves is more than noise"


def quality(result: Estimates) -> list[str]:
    export, model = result.export, result.problem.model
    reached = int((result.starts > result.starts[0] - SAME_OPTIMUM).sum())
    doubt = " A better fit may exist: try another seed." * (reached == 1)
    if not result.finished:
        doubt = f" {UNFINISHED}"
    lines = [
        f"Log-likelihood {result.log_likelihood:.2f} and chi-square {number((result.fit['residual'] ** 2).sum())}, "
        f"with {count(export.constants, 'constant')} fitted to {count(result.fit, 'measurement')}.",
        f"{reached} of {count(result.starts, 'start')} came within {SAME_OPTIMUM:g} of the best log-likelihood."
        + doubt,
    ]
    sharing: dict[tuple[str, str], list[str]] = {}
    for name, each in export.estimated_sds.items():
        sharing.setdefault((f"{each['sd']:.6g}", each["scale"]), []).append(name)
    sds = [
        estimated_sd(names[0], **export.estimated_sds[names[0]]) + f" as for {listing(names[1:], 3)}" * (len(names) > 1)
        for names in sharing.values()
    ]
    if sds:
        lines.append(f"Estimated sd: {readable(model, '; '.join(sds))}.")
    return lines + variation(export.spreads)


def _told_apart(value: float, lower: float, upper: float) -> str:
    """With more digits than usual where an interval is so narrow that its ends would read the same."""
    if number(lower) != number(upper):
        return number(value)
    digits = next((each for each in range(4, 9) if f"{lower:.{each}g}" != f"{upper:.{each}g}"), 9)
    return f"{value:.{digits}g}"


def interval(lower: float, upper: float, profile: Profile) -> str:
    """An end that the data do not set is only worth naming if it is a bound."""
    ends = [
        _told_apart(end, lower, upper) + " (bound)" * (not closed) if closed or 0 < abs(end) < float("inf") else ""
        for end, closed in zip((lower, upper), profile.closed, strict=True)
    ]
    if all(ends):
        return " to ".join(ends)
    return f"at least {ends[0]}" if ends[0] else f"at most {ends[1]}" if ends[1] else "any value"


def constant_rows(result: Estimates) -> list[tuple[str, str, str, str]]:
    return [
        (
            printable(name_of(result.problem.model, name)),
            number(before),
            _told_apart(value, lower, upper),
            interval(lower, upper, result.profiles[name]),
        )
        for name, before, value, lower, upper, _ in result.constants.itertuples(index=False)
    ]


def freed(names: list[str]) -> str:
    return (
        f"The data asked for other values of {listing(names)} too. "
        'An initial value or a 0 is only kept for certain if `constants` has it as "fixed".'
    )


def cautions(result: Estimates) -> list[str]:
    export, constants, found = result.export, result.constants, list(result.problem.notes)
    if not result.adequate:
        where = f"It {misfit.describe(export.misfit)}. " * bool(export.misfit)
        found.append(f"{where}Do not rely on the constants or their intervals; `diagnose` looks for the cause.")
    if len(result.fit) <= len(constants):
        found.append("There are no more measurements than fitted constants, so a wrong model could fit as well.")
    if undetermined := list(constants["id"][~constants["identifiable"]]):
        found.append(f"These data do not determine {listing(undetermined, MOST_ROWS)}.")
    if (gain := -min((each.losses.min(initial=0.0) for each in result.profiles.values()), default=0.0)) > SAME_OPTIMUM:
        found.append(f"A profile met a log-likelihood higher by {number(gain)}, so this fit is not the best.")
    if export.freed:
        found.append(freed(export.freed))
    if export.broken_ties:
        found.append(f"In the fitted model, {'; '.join(export.broken_ties)}. An initial assignment would keep that.")
    if export.noise_factor > 1.3 and result.adequate:
        found.append(
            f"The measurements scatter by {export.noise_factor:.2g} times their stated sd, so the intervals are too "
            "narrow. Leave the sds out to have them estimated."
        )
    if len(outliers := result.fit[export.outliers]):
        points = dict.fromkeys(
            f"{row.observable} at {row.time:g}".replace(" at inf", " at steady state") for row in outliers.itertuples()
        )
        found.append(f"Possible outliers, which pull on the fit with their full weight: {listing(points, 4)}.")
    if not result.problem.petab and (outside := [name for name in constants["id"] if name in export.parameters]):
        found.append(
            f"The model's file does not hold {listing(outside)}: scales and offsets belong to the measurements."
        )
    return [readable(result.problem.model, each) for each in found]


def describe(result: Estimates) -> str:
    lines = [f"{headline(result)}.", "", *quality(result)]
    if rows := constant_rows(result):
        lines += ["", *_aligned([("constant", "before", "fitted", "95 % interval"), *rows[:MOST_ROWS]])]
        lines += [f"  and {len(rows) - MOST_ROWS} more"] * (len(rows) > MOST_ROWS)
    if notes := cautions(result):
        lines += ["", *notes]
    return "\n".join(lines)


def describe_comparison(table: pd.DataFrame) -> str:
    names, adequate = [printable(str(name)) for name in table.index], table["adequate"].tolist()
    rows = [
        (name, chance(row.probability), *(f"{each:.1f}" for each in (row.log_evidence, row.aicc, row.bic)), said)
        for name, row, said in zip(names, table.itertuples(), ("yes" if e else "no" for e in adequate), strict=True)
    ]
    if not any(adequate):
        verdict = (
            "None of these models is adequate: each leaves more than noise. The ranking only says which misses least.\n"
            f"`sbml-bden diagnose` can look for what is wrong with {names[0]}."
        )
    elif not adequate[0]:
        verdict = f"{names[0]} is the most probable, but it is not adequate. {names[adequate.index(True)]} is."
    elif table["probability"].iloc[0] < 0.9:
        verdict = f"{names[0]} is the most probable and is adequate, but these data do not rule out {names[1]}."
    else:
        verdict = f"{names[0]} is the most probable of these models, and it is adequate."
    return "\n".join(
        [verdict, "", *_aligned([("model", "probability", "log evidence", "AICc", "BIC", "adequate"), *rows])]
    )


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    """Words in the first and the last column, numbers between."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]) for row in rows]
