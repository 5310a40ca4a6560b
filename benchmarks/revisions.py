"""Revisions that modellers published: each is undone, the rest refitted, and the result diagnosed on their own data.

    python benchmarks/revisions.py ../shared/data [--only Boehm pinene]

A revision is found if one explanation of the top group has all its edits. An edit of the top explanation that is not
among them, and claims 0.9 or more, counts as a wrong mechanism.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import sbml_bden
from sbml_bden import perturb
from sbml_bden.model.formula import substitute
from sbml_bden.model.model import Model

BLASI = ("re2", "re6", "re11", "re16", "re19", "re28", "re32")  # the steps with a published rate of their own


class Revision(NamedTuple):
    problem: object  # without it
    edits: list[Callable]  # each recognises one of its edits


def pushing(**targets):
    return lambda edit: edit.description.startswith("missing") and edit.targets == targets


def own_constant(reaction):
    return lambda edit: f"reaction {reaction} needs its own value" in edit.description


def read_anew(model: Model) -> Model:
    """So that it keeps no record of what was undone."""
    return sbml_bden.read_model(perturb.write_sbml(replace(model, changes=())))


def with_rates(problem, values):
    """With these formulas in the place of constants."""
    model = problem.model
    reactions = {name: replace(each, rate=substitute(each.rate, values)) for name, each in model.reactions.items()}
    return replace(problem, model=read_anew(replace(model, reactions=reactions)))


def revisions(data):
    measured = data / "measured"

    def petab(name):
        return sbml_bden.load_problem(next((data / "petab" / "benchmarks").glob(f"{name}*/*.yaml")))

    def epor(*gone):
        model = "epor"
        for each in gone:
            model = perturb.remove_reaction(model, each)
        return sbml_bden.load_problem(read_anew(model), measured / "epor.csv", unknown_scale="shared")

    jakstat = sbml_bden.load_problem("jakstat", measured / "jakstat.csv", inputs=measured / "jakstat_input.csv")
    yield "JAK-STAT, export", Revision(jakstat, [pushing(x4=-1, x1=1)])
    yield "EpoR, turnover", Revision(epor("synthesis", "turnover"), [pushing(EpoR=1)])
    yield "EpoR, recycling", Revision(epor("recycling"), [pushing(Epo_EpoRi=-1, Epo=1, EpoR=1)])
    boehm = with_rates(petab("Boehm"), {"k_imp_hetero": "k_imp_homo", "k_exp_hetero": "k_exp_homo"})
    yield "Boehm, the heterodimer's rates", Revision(boehm, [own_constant("v5_v_4"), own_constant("v8_v_7")])

    def feedback(edit):
        return edit.targets.keys() == {"IRiP", "IRi"} and ("Xp" in edit.description or "IRSiP" in edit.description)

    yield "Brannmark, feedback", Revision(with_rates(petab("Brannmark"), {"k1f": 0.0}), [feedback])
    blasi = petab("Blasi")
    shared = {name: "a_basal" for name in (*blasi.model.initial, *blasi.model.rules) if name.startswith("a_k")}
    yield "Blasi, seven rates", Revision(with_rates(blasi, shared), [*map(own_constant, BLASI)])
    pinene = read_anew(perturb.remove_reaction("pinene", "from_dimer"))
    problem = sbml_bden.load_problem(pinene, measured / "pinene.csv")
    yield "pinene, reverse step", Revision(problem, [pushing(dimer=-1, alloocimene=1)])


def trial(revision):
    fitted = sbml_bden.fit(revision.problem).export
    clock = time.process_time()
    result = sbml_bden.diagnose(replace(revision.problem, model=read_anew(fitted.model), parameters=fitted.parameters))
    top = result.explanations[0]
    ranks = [
        rank
        for rank, each in enumerate(result.explanations, start=1)
        if each.group == top.group and all(any(map(is_it, each.edits)) for is_it in revision.edits)
    ]
    wrong = [e for e in top.edits if e.probability >= 0.9 and not any(is_it(e) for is_it in revision.edits)]
    print(f"  found at rank {ranks[0]}" if ranks else "  not found", f"in {time.process_time() - clock:.0f} s")
    print(f"  {top.verdict} at {top.probability:.2f}; chi-square {top.chi2:.0f} over {len(result.fit)}")
    for edit in top.edits:
        print(f"    {edit.probability:.2f} {edit.description}", "(wrong)" * (edit in wrong), flush=True)
    return bool(ranks), bool(wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="how the revisions' names start")
    options, _, outcomes = parser.parse_args(), threadpool_limits(1), []
    for name, revision in revisions(options.data):
        if name.startswith((*options.only,)):
            print(name, flush=True)
            outcomes.append(trial(revision))
    found, wrong = map(sum, zip(*outcomes, strict=True))
    print(f"Of {len(outcomes)}, {found} are found, and {wrong} get a wrong mechanism at 0.9.")


if __name__ == "__main__":
    main()
