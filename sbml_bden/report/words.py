"""The findings in a modeller's words, shared by the terminal and the report."""

import math
from collections.abc import Iterable, Mapping, Sized
from itertools import chain

from ..findings import EditFinding, Estimate, Explanation, Findings
from ..model.edits import equation
from ..model.formula import Formula, text
from ..model.model import Model, Reaction
from .names import glossary, readable

VERDICTS = {
    "missing": "Something is missing from the model",
    "wrong": "The model has a term that should not be there",
    "parameter": "The model's structure holds, but a constant is wrong",
    "exogenous": "Something outside the model acts on it",
    "data": "The model can be right, and the table needs a look",
    "none": "These data show nothing wrong with the model's structure",
    "unexplained": "The model does not fit these data, and nothing that was tried explains why",
}
SUSPECT = 0.5  # a state at least this likely to be wrong is named and marked
SURE = 0.9  # under this, a further experiment is proposed


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= round(abs(value), 0) < 1e7 else f"{value:.3g}"


def chance(probability: float) -> str:
    """Two decimals that never claim certainty."""
    return "> 0.99" if probability >= 0.995 else "< 0.01" if probability < 0.005 else f"{probability:.2f}"


def listing(names: Iterable[str], most: int = 8) -> str:
    items = list(names)
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def count(things: Sized, noun: str) -> str:
    return f"{len(things)} {noun}{'' if len(things) == 1 else 's'}"


def _is_published(findings: Findings) -> bool:
    """Those methods classify a hidden input; they try no edits, and have no probabilities."""
    return findings.settings.get("sampler", "joint") != "joint"


def headline(findings: Findings) -> str:
    return "Unfinished. " * findings.diagnostics.get("stopped", False) + _verdict(findings)


def _verdict(findings: Findings) -> str:
    verdict = findings.explanations[0].verdict
    if verdict == "none" and findings.explained and findings.rejected:
        return "The model's structure holds, but it fits these data only with other constants"
    if findings.explained or verdict == "unexplained" or (_is_published(findings) and verdict != "none"):
        return VERDICTS[verdict]
    if verdict == "exogenous":
        return "Something acts on the model from outside, or in a way that no edit that was tried describes"
    return "The model does not fit these data, and no edit that was tried repairs it"


def confidence(findings: Findings) -> str:
    top = findings.explanations[0]
    if top.verdict == "unexplained":
        return f"Probability {chance(top.probability)} that the misfit is more than noise."
    if _is_published(findings):
        return f"By the correlation rule. This input's share of all hidden inputs is {chance(top.probability)}."
    ties = sum(each.group == top.group for each in findings.explanations[1:])
    together = " for all these edits together," * (len(top.edits) > 1)
    sentence = f"Probability {chance(top.probability)}{together} among the explanations tried"
    if ties and top.probability >= SURE * top.group_probability:
        return f"{sentence}; {ties} less plausible {'one fits' if ties == 1 else 'ones fit'} about as well."
    if ties:
        others = "another explanation" if ties == 1 else f"{ties} other explanations"
        return f"{sentence}; these data cannot tell it from {others} (together {chance(top.group_probability)})."
    return f"{sentence}."


def by_probability(explanation: Explanation) -> list[EditFinding]:
    return sorted(explanation.edits, key=lambda each: -round(each.probability, 2))


def tie_groups(findings: Findings) -> list[list[tuple[int, Explanation]]]:
    """The explanations with their ranks, those that tie together."""
    groups: dict[int, list[tuple[int, Explanation]]] = {}
    for rank, each in enumerate(findings.explanations, start=1):
        groups.setdefault(each.group, []).append((rank, each))
    return list(groups.values())


def change(before: float, after: float) -> str:
    old, new = number(before), number(after)
    return f"is {old}" if old == new else f"goes from {old} to {new}"


def fit(findings: Findings) -> str:
    chi2 = findings.chi2
    if math.isinf(chi2["nominal"]):
        after = f" Chi-square is {number(chi2['corrected'])} over {count(findings.fit, 'measurement')} once corrected."
        return "Your model cannot be simulated at its own constants." + after * math.isfinite(chi2["corrected"])
    return f"Chi-square {change(chi2['nominal'], chi2['corrected'])} over {count(findings.fit, 'measurement')}."


def ranked_states(findings: Findings, least: float = 0.0) -> list[str]:
    """The states at least this likely to be wrong, likeliest first."""
    return sorted((n for n, p in findings.species.items() if p >= least), key=lambda name: -findings.species[name])


def suspects(findings: Findings) -> str:
    named = listing(f"{name} ({chance(findings.species[name])})" for name in ranked_states(findings, SUSPECT))
    named = readable(findings.problem.model, named)
    return f"Equations likely to be wrong: {named}." if named else "No single equation is likely to be wrong."


def names(findings: Findings) -> str:
    """What the ids in the verdict stand for, if the model says."""
    mentioned = [findings.explanations[0].description, *ranked_states(findings, SUSPECT)]
    known = glossary(findings.problem.model, " ".join(mentioned))
    return known and f"In the model's file, {known}."


def estimated_sd(name: str, sd: float, scale: str, size: float) -> str:
    return f"{name} {number(sd)} " + (f"(mean value {number(size)})" if scale == "lin" else f"(on the {scale} scale)")


def variation(spreads: Mapping[str, float]) -> list[str]:
    sizes = (f"{name} {100 * size:.0f} %" for name, size in spreads.items())
    return [f"Inferred spread: {listing(sizes)}."] * bool(spreads)


def cautions(findings: Findings) -> list[str]:
    found = list(findings.problem.notes)
    top, model = findings.explanations[0], findings.problem.model
    if findings.amended is not None:
        found.append("The corrected chi-square and the plots use the table as amended. Your own file is unchanged.")
    if findings.rejected and not top.constants and top.model.changes == model.changes:
        found.append("The exported file is your model, unchanged.")
    elif not findings.explained:
        found.append("The top explanation at best locates the error: do not take its file as a repair.")
    for each in findings.diagnostics.get("withheld", ()):
        found.append(f"The file with {readable(model, each['description'])} {each['reason']}, so it is not exported.")
    if ties := findings.diagnostics.get("broken_ties"):
        found.append(
            f"In the corrected model, {readable(model, '; '.join(ties))}. An initial assignment would keep that."
        )
    if sds := findings.diagnostics.get("estimated_sd"):
        listed = listing(estimated_sd(name, **each) for name, each in sds.items())
        found.append(f"Estimated sd: {readable(model, listed)}.")
    found += variation(findings.diagnostics.get("spreads", {}))
    if (factor := findings.diagnostics.get("noise_factor") or 1) > 1.5:
        found.append(f"The measurements scatter around the best fit by about {factor:.2g} times their stated sd.")
    if outliers := findings.diagnostics.get("outliers"):
        points = listing((f"{each['observable']} at {each['time']:g}" for each in outliers), 4)
        found.append(f"Given little weight, as outliers: {readable(findings.problem.model, points)}.")
    if findings.diagnostics.get("stopped"):
        found.append("The search was stopped by its time limit or by Ctrl-C. This is only its best answer so far.")
    elif not findings.diagnostics.get("search_finished", True):
        found.append("The search stopped before it was done, so a better explanation may exist.")
    elif not findings.diagnostics.get("converged", True):
        found.append("The sampler did not converge, so the bands and probabilities are rough.")
    if blind := [name for name in findings.blind_spots if findings.species[name] < SUSPECT]:
        unseen = readable(findings.problem.model, listing(blind))
        found.append(f"These measurements could not have shown an error in {unseen}.")
    return found


def constant(estimate: Estimate) -> str:
    change = "new," if estimate.before is None else f"{number(estimate.before)} ->"
    interval = f"95 % interval {number(estimate.lower)} to {number(estimate.upper)}"
    return f"{estimate.id}: {change} {number(estimate.value)} ({interval})"


def changed_laws(model: Model, explanation: Explanation) -> list[tuple[str, str | None, str | None]]:
    """Each reaction or rule that the explanation changes: its id, and how it reads before and after (None: absent)."""

    def law(source: Model, name: str) -> "Reaction | Formula | None":
        return source.reactions.get(name, source.rate_rules.get(name, source.rules.get(name)))

    def reading(source: Model, name: str) -> str | None:
        found = law(source, name)
        if isinstance(found, Reaction):
            return f"{equation(found.reactants, found.products)}; {text(found.rate)}"
        return None if found is None else f"{name}' = {text(found)}" if name in source.rate_rules else text(found)

    edited = explanation.model
    names = dict.fromkeys(chain(model.reactions, edited.reactions, model.rate_rules, edited.rate_rules, model.rules))
    return [(n, reading(model, n), reading(edited, n)) for n in names if law(model, n) != law(edited, n)]


def observables(findings: Findings) -> dict[str, str]:
    """The formula of each observable that is not simply an id; the first, where several share a name."""
    return {each.name: text(each.formula) for each in findings.problem.observables[::-1] if each.formula != each.name}


def describe(findings: Findings, most: int = 5) -> str:
    """The whole summary as plain text, with the `most` likeliest explanations."""
    top, model = findings.explanations[0], findings.problem.model
    edits = [f"{each.description} (probability {chance(each.probability)})" for each in by_probability(top)]
    told = edits if len(edits) > 1 else [top.description]
    lines = [f"{headline(findings)}:", *(f"  {readable(model, each)}" for each in told), ""]
    lines += filter(None, [confidence(findings), fit(findings), suspects(findings), names(findings)])
    if top.constants:
        lines += ["", "Constants in the corrected model:"]
        lines += [f"  {readable(model, constant(each))}" for each in top.constants[:10]]
        if len(top.constants) > 10:
            lines.append(f"  and {len(top.constants) - 10} more")
    others = [
        f"  {rank}. {readable(model, each.description)} "
        f"(probability {chance(each.probability)}, chi-square {number(each.chi2)}"
        + (", fits about as well)" if each.group == top.group else ")")
        for rank, each in enumerate(findings.explanations[1:most], start=2)
        if each.probability >= 0.005 or rank == 2
    ]
    if others:
        lines += ["", "Other explanations:", *others]
    if notes := cautions(findings):
        lines += ["", *notes]
    return "\n".join(lines)
