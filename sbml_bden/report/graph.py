"""The part of the reaction network around the error, with the top explanation's edit marked."""

from dataclasses import dataclass
from typing import Literal

from ..findings import Findings
from ..model.formula import symbols
from ..model.model import Model
from . import words

Mark = Literal["kept", "added", "removed", "changed"]
Link = tuple[str, Literal["reactant", "product", "modifier"]]  # a species and its part in a process


@dataclass(frozen=True)
class Process:
    """A reaction or a rate rule."""

    mark: Mark
    links: dict[Link, Mark]


def neighbourhood(findings: Findings, most: int) -> tuple[list[str], list[Process]]:
    """Up to `most` species, nearest to the suspected ones, and the processes among them."""
    top = findings.explanations[0]
    processes = _processes(findings)
    edited = [name for each in processes if each.mark != "kept" for name, _ in each.links]
    chosen = dict.fromkeys([*top.targets, *top.sources, *words.ranked_states(findings, words.SUSPECT), *edited])
    for start in ["", *words.ranked_states(findings)]:
        if len(chosen) >= most:
            break
        if start:
            chosen[start] = None
        while near := [
            name
            for each in processes
            if any(name in chosen for name, _ in each.links)
            for name, _ in each.links
            if name not in chosen
        ]:
            chosen |= dict.fromkeys(near)
    names = list(chosen)[:most]
    inside = []
    for each in processes:
        links = {link: mark for link, mark in each.links.items() if link[0] in names}
        # A reaction cut off from a reactant or product would read as a synthesis or a decay.
        whole = all(link in links for link in each.links if link[1] != "modifier")
        if links and (whole or each.mark != "kept"):
            inside.append(Process(each.mark, links))
    linked = {name for each in inside for name, _ in each.links}
    return [name for name in names if name in linked or findings.species.get(name, 0) >= 0.1] or names, inside


def _processes(findings: Findings) -> list[Process]:
    top, model = findings.explanations[0], findings.problem.model
    drawn = {*model.states, *top.model.states, *top.sources, *(top.model.species.keys() - model.species.keys())}
    before, after = _links(model, drawn), _links(top.model, drawn)
    rewritten = {name for name, _, _ in words.changed_laws(model, top)}
    refitted = {each.id for each in top.constants} if top.verdict == "parameter" else set()
    processes = []
    for name in before | after:
        old, new = before.get(name, []), after.get(name, [])
        mark: Mark = "added" if name not in before else "removed" if name not in after else "kept"
        law = model.reactions[name].rate if name in model.reactions else model.rate_rules.get(name, 0.0)
        targeted = all(each in top.targets for each, part in old if part != "modifier")
        if mark == "kept" and (
            rewritten.intersection([name, *symbols(law)]) or (targeted and refitted.intersection(model.depends_on(law)))
        ):
            mark = "changed"
        links: dict[Link, Mark] = {
            link: "added" if link not in old else "removed" if link not in new else mark for link in [*old, *new]
        }
        processes.append(Process(mark, links))
    return processes


def _links(model: Model, drawn: set[str]) -> dict[str, list[Link]]:
    laws = {name: (each.reactants, each.products, each.rate) for name, each in model.reactions.items()}
    laws |= {name: ({}, {name: 1.0}, rate) for name, rate in model.rate_rules.items()}
    found = {}
    for name, (reactants, products, rate) in laws.items():
        links: list[Link] = [(each, "reactant") for each in reactants if reactants[each] != products.get(each)]
        links += [(each, "product") for each in products if products[each] != reactants.get(each)]
        converted = {each for each, _ in links}
        if converted & drawn:
            drivers = dict.fromkeys([*symbols(rate), *model.depends_on(rate)])
            links += [(each, "modifier") for each in drivers if each not in converted]
            found[name] = [link for link in links if link[0] in drawn]
    return found
