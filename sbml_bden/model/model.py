"""What an SBML file says about dynamics, as immutable data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice

from .formula import Formula, divide, symbols, times

SPARE_SPECIES = 2  # that the search may add; each is a state in every simulation


def start_of(species: str) -> str:
    """The id of the constant that an added species starts at."""
    return f"{species}_start"


@dataclass(frozen=True)
class Species:
    compartment: str
    is_amount: bool = False  # whether its id stands for an amount in formulas, not a concentration
    held: bool = False  # boundary or constant: reactions do not change it
    conversion: str | None = None  # its own conversion factor, or else the model's


@dataclass(frozen=True)
class Reaction:
    """Stoichiometries are numbers unless the file makes them vary. The rate is an amount per time."""

    reactants: Mapping[str, Formula]
    products: Mapping[str, Formula]
    rate: Formula


@dataclass(frozen=True)
class Event:
    trigger: Formula
    assignments: Mapping[str, Formula]
    delay: "Formula | None" = None
    priority: "Formula | None" = None
    initially_true: bool = True
    persistent: bool = True
    values_from_trigger: bool = True


@dataclass(frozen=True)
class Model:
    """Function definitions are expanded, and each local parameter has an id of its own.

    `initial` holds every species, compartment and parameter that no assignment rule sets, as its id means it in
    formulas: a number, an initial assignment, or `amount / compartment` where the file gives the other kind.
    A formula may mention a reaction's id, which stands for its rate.
    """

    species: Mapping[str, Species]
    compartments: tuple[str, ...]
    initial: Mapping[str, Formula]
    reactions: Mapping[str, Reaction]
    rules: Mapping[str, Formula] = field(default_factory=dict)
    rate_rules: Mapping[str, Formula] = field(default_factory=dict)
    events: Mapping[str, Event] = field(default_factory=dict)
    local: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # our id: (reaction, id in the file)
    names: Mapping[str, str] = field(default_factory=dict)
    id: str = ""
    sbml: str = field(default="", repr=False)  # the file as it was read, before any edit
    changes: tuple[str, ...] = ()  # the edits since then, in words

    @cached_property
    def states(self) -> tuple[str, ...]:
        """Everything that has, or could be given, a differential equation."""
        free = [name for name, species in self.species.items() if not species.held and name not in self.rules]
        return tuple(dict.fromkeys([*free, *self.rate_rules]))

    @cached_property
    def spare_species(self) -> tuple[str, ...]:
        """Ids that the model does not use, not even as a part of another."""
        used = " ".join([self.sbml, *self.initial])
        return tuple(islice((name for n in count(1) if (name := f"unmeasured{n}") not in used), SPARE_SPECIES))

    def defines(self, name: str) -> bool:
        """Whether a formula may mention this id."""
        return name in self.initial or name in self.rules or name in self.reactions

    def volume(self, name: str) -> Formula:
        """What turns a change of `name` per time into a reaction rate."""
        species = self.species.get(name)
        return species.compartment if species and not species.is_amount and name not in self.rate_rules else 1.0

    def flux(self, state: str, change: Formula) -> Formula:
        """The reaction rate that gives `state` this change per time."""
        conversion = None if state in self.rate_rules else self.species[state].conversion
        return divide(times(self.volume(state), change), conversion or 1.0)

    def depends_on(self, formula: Formula) -> list[str]:
        """The ids that a formula's value rests on, seen through assignment rules and reaction rates."""
        found = symbols(formula)
        for name in found:
            inner = self.reactions[name].rate if name in self.reactions else self.rules.get(name, 0.0)
            found += [each for each in symbols(inner) if each not in found]
        return [name for name in found if name in self.initial]

    def new_id(self, wish: str) -> str:
        """`wish`, numbered if the model or its file uses it already."""
        names = (f"{wish}_{number}" if number > 1 else wish for number in count(1))
        return next(name for name in names if not self.defines(name) and f'"{name}"' not in self.sbml)
