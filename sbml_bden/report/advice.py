"""What a modeller should do next, for each verdict."""

from ..findings import Findings
from . import words
from .names import readable


def next_steps(findings: Findings, has_experiment: bool) -> list[str]:
    top, model = findings.explanations[0], findings.problem.model
    if findings.diagnostics.get("stopped"):
        return ["Run it again with more time, before you act on this answer."]
    steps = []
    if findings.amended is not None and any(not each.targets for each in top.edits):
        steps.append("Check the table against your records; tables/amended.csv is how it would have to read.")
    if top.verdict == "unexplained":
        missed = words.listing(each["observable"] for each in findings.diagnostics.get("misfit", ()))
        steps.append(f"Check the units, labels and conditions of {readable(model, missed) or 'the measurements'}.")
        steps.append("If they are right, offer mechanisms that you suspect with extra=, or measure more species.")
    elif not findings.explained or top.verdict == "exogenous":
        steps.append(
            f"Look for what acts on {readable(model, words.listing(top.targets)) or 'the model'} with the time course "
            "of the hidden input: a dose, a change of medium, or a species that the model lacks."
        )
        steps.append("Offer a mechanism that you suspect with extra=, and diagnose again.")
    elif top.verdict == "none":
        steps.append(
            "Use corrected.xml, which has the refitted constants; sbml-bden fit says which of them the data determine."
            if findings.rejected
            else "Keep the model as it is."
        )
        if findings.blind_spots:
            steps.append(f"To test {readable(model, words.listing(findings.blind_spots))} too, measure more species.")
    elif top.verdict == "data":
        steps.append("Correct your table and diagnose again, before you change the model.")
    elif top.verdict == "parameter":
        steps.append("Check the constant against its source, for a slipped digit or another unit.")
        steps.append("If the new value is plausible, use corrected.xml.")
    else:
        steps += _for_edits(findings)
    return steps + ["Run the experiment that would decide, or choose by what you know of the biology."] * has_experiment


def _for_edits(findings: Findings) -> list[str]:
    top = findings.explanations[0]
    sure = sum(each.probability >= words.SURE for each in top.edits)
    if top.probability >= words.SURE:
        return ["Check the change against what you know of the biology. If it is plausible, use corrected.xml."]
    if len(top.edits) > 1:
        return [f"Go through the edits one by one: {sure} of the {len(top.edits)} reach a probability of {words.SURE}."]
    return ["Read the alternatives before you use corrected.xml: these data leave the edit in doubt."]
