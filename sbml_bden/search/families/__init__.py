"""The families of edits. Each scores all its members on one screen, as arrays."""

from collections.abc import Callable, Iterator

from ..survey import Proposals, Survey
from . import absent, inputs, laws, reactions, values, wiring

# With the kinds of edit that each proposes.
FAMILIES: dict[Callable[[Survey], Iterator[Proposals]], tuple[str, ...]] = {
    reactions.plain_reactions: ("reaction", "interaction"),
    reactions.reversible_reactions: ("reaction",),
    reactions.regulated_reactions: ("reaction",),
    reactions.user_reactions: ("user",),
    laws.regulators: ("regulation",),
    laws.hill_factors: ("hill",),
    laws.own_constants: ("shared_constant",),
    laws.reverse_steps: ("reverse",),
    laws.missing_terms: ("missing_term",),
    laws.removals: ("removal",),
    laws.wrong_terms: ("wrong_term",),
    laws.wrong_orders: ("order",),
    wiring.intermediates: ("intermediate",),
    wiring.rewirings: ("stoichiometry", "product"),
    wiring.wrong_substrates: ("substrate",),
    wiring.held_species: ("held_species",),
    absent.stores: ("absent_species",),
    absent.relays: ("absent_species",),
    absent.user_mechanisms: ("user",),
    values.wrong_values: ("parameter", "initial_value"),
    inputs.outside_inputs: ("outside_input",),
    inputs.free_inputs: ("hidden_input",),
}
