"""A model's differential equations as a sum of fluxes."""

from typing import NamedTuple

from ..model.formula import Formula, terms, times
from ..model.model import Model, Reaction


class Flux(NamedTuple):
    """A rate and what one unit of it does to each state: to a species' amount, or to a rate rule's variable."""

    effect: tuple[tuple[str, float], ...]
    rate: Formula


def reaction_fluxes(model: Model, reaction: Reaction) -> list[Flux]:
    """One flux, and one more for each stoichiometry that is not a plain number."""
    effect: dict[str, float] = {}
    varying = []
    for sign, side in ((-1.0, reaction.reactants), (1.0, reaction.products)):
        for name, count in side.items():
            species = model.species.get(name)
            if species and (species.held or name in model.rules or name in model.rate_rules):
                continue
            factor = times(count, species.conversion) if species and species.conversion else count
            if isinstance(factor, int | float):
                effect[name] = effect.get(name, 0.0) + sign * factor
            else:
                varying.append(Flux(((name, sign),), times(factor, reaction.rate)))
    net = tuple((name, count) for name, count in effect.items() if count)
    return [Flux(net, reaction.rate), *varying] if net else varying


def model_fluxes(model: Model) -> list[Flux]:
    from_reactions = [flux for reaction in model.reactions.values() for flux in reaction_fluxes(model, reaction)]
    return from_reactions + [
        Flux(((name, 1.0),), term) for name, rule in model.rate_rules.items() for term in terms(rule)
    ]
