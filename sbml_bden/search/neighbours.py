"""Edits that no screen can see, but that a fit itself suggests."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..hypotheses.constants import WrongValue, typo
from ..hypotheses.forms import FORMS
from ..hypotheses.network import Network
from ..hypotheses.reactions import NewReaction
from .archive import Fitted


def farthest_off(fitted: Fitted, count: int) -> list[WrongValue]:
    """As typos, the model's values that a fit has moved most clearly."""
    fit, objective = fitted.fit, fitted.fit.variant.objective
    clearness = np.abs(fit.position) / np.sqrt(fit.posterior.covariance.diagonal() + (0.1 * fit.posterior.spread) ** 2)
    names = (fit.variant.parameters[fit.variant.owner[each]].name for each in np.argsort(-clearness, kind="stable"))
    own = [name for name in names if name in objective.constants and objective.constants[name].role != "stated"]
    return [typo(objective, name) for name in own[:count]]


def with_unseen_partners(network: Network, effect: Mapping[str, float]) -> Iterator[NewReaction]:
    """Mass action with this effect on what was measured, and another unmeasured partner. A screen's course of such a
    species is only a guess, since the reaction itself would change it."""
    seen = {name: count for name, count in effect.items() if name not in network.unmeasured}
    fewer = ({name: count for name, count in effect.items() if name != gone} for gone in effect if gone not in seen)
    for kept in (effect, *fewer, seen):
        yield from _mass_action(network, kept)
        for partner in (name for name in network.unmeasured if name not in kept):
            for count in (-1.0, 1.0):
                yield from _mass_action(network, {**kept, partner: count})


def _mass_action(network: Network, effect: Mapping[str, float]) -> Iterator[NewReaction]:
    if effect in network.effects.values():  # a second step like one of the model's would only change a constant
        return
    players = sorted(effect, key=lambda name: (effect[name], network.states.index(name)))
    for form in FORMS:
        roles = sorted(form.effect, key=form.effect.__getitem__)
        if form.is_mass_action and [form.effect[role] for role in roles] == [effect[name] for name in players]:
            cast = dict(zip(roles, players, strict=True))
            yield NewReaction(form, tuple(cast[role] for role in form.roles))
