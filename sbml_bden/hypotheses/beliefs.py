"""Every prior in one table, with its reason. `forms.py` has the shares among missing reactions."""

from typing import NamedTuple

from ..fitting.parameters import SharedScale

# The structure
NOTHING_WRONG = 0.3  # people diagnose a model mostly because it does not fit
ANOTHER_FAULT = 0.04  # the odds of each further fault
SKETCH = 0.003  # the odds that the model is a mere sketch, which lacks any number of reactions
ANOTHER_GAP = 0.8  # the probability of each further fault in one
IN_A_SKETCH, ELSE_IN_A_SKETCH = (
    {"reaction": 10.0, "interaction": 1.0, "user": 1.0, "shared_constant": 30.0},
    0.1,
)  # factors on the kinds' shares
ANOTHER_DETAIL = 0.2  # the odds that an existing step is wrong in a second way; an added one may need any detail
MISSED = 0.03  # the odds that the search missed an ordinary edit that fits as well, for each thing that hinders it
VISIBLE = 4.0  # sds by which a fault moves the predictions, taken together: a smaller one is none that these data show
ABSORBED = 0.03  # the odds of one that a refit of loose constants would hide all the same
KINDS = {  # each kind's share of all faults
    "reaction": 0.075,
    "interaction": 0.17,
    "regulation": 0.15,
    "hill": 0.01,
    "reverse": 0.005,
    "missing_term": 0.005,
    "intermediate": 0.003,
    "absent_species": 0.01,
    "held_species": 0.02,
    "removal": 0.25,
    "wrong_term": 0.11,
    "order": 0.003,
    "stoichiometry": 0.002,
    "product": 0.003,
    "substrate": 0.003,
    "parameter": 0.085,
    "shared_constant": 0.01,
    "initial_value": 0.006,
    "outside_input": 0.1,
    "hidden_input": 0.01,
    "data": 0.05,  # the odds of each fault of the table, whatever else is wrong
}
USER_SHARE = 0.3  # of the user's own candidates together, before all shares are scaled to sum to 1
LINK_ODDS = 10.0  # for the strongest link of a gene network

# Within a kind
CONSERVING = 0.5  # of the new reactions keep the model's conservation laws, however few such reactions there are
DEAD_END = 7.0  # the odds for one that makes what nothing makes, or uses what nothing uses; counted in the corpus
ACROSS_COMPARTMENTS = 0.3  # for one whose reactants could not meet
SELF_REGULATION = 0.25  # for a state as the regulator of its own step, against any other
ROLES = {"activator": 0.5, "inhibitor": 0.5, "essential activator": 0.05}
ABSENT = {"store": 0.25, "complex": 0.25, "relay": 0.25, "regulator": 0.25}
DELAY_CHAIN = 0.3  # of the missing intermediates are two in a row
CONSTANT_TERM = 0.3  # of the missing terms read no state
TERM_ODDS = {"of a state": 3.0, "constant": 0.3, "term": 0.5, "rescaled": 0.15}  # a wrong regulator is the usual slip
MEANT_ZERO = 0.2  # the odds that a value of 0 is wrong, against any other
PULSE_SHAPES = {"pulse": 0.85, "step": 0.15}
PULSE_WAYS = {"adds": 0.5, "takes": 0.15, "clears": 0.35}  # a washout cannot take a state below zero
FREE_INPUTS = {"state": 0.42, "reaction": 0.13, "transfer": 0.15, "rate": 0.3}
MOST_SEPARATE = 6  # conditions that may each have a free input of their own

# The table. These shares are judged, not counted
TABLE_KINDS = {
    "time_unit": 0.2,
    "factor": 0.4,
    "floor": 0.1,
    "labels": 0.1,
    "cells": 0.15,
    "repeats": 0.05,
    "around_dose": 0.1,
}
TIME_UNITS = {7: 0.02, 24: 0.15, 60: 0.6, 1000: 0.05, 1440: 0.03, 3600: 0.12, 86400: 0.03}
FACTOR_SHARES = {  # of the ways in which factors fall on the rows
    "one observable": 0.55,
    "all alike": 0.15,
    "each observable": 0.1,
    "its curves": 0.05,
    "each condition": 0.05,
    "each curve": 0.1,
}
FACTOR_SD = 2.5  # of a factor's logarithm
OTHER_UNIT = 0.6  # of the single factors are powers of ten: a prefix, or a percentage
POWERS_OF_TEN, ODD_POWER = {1: 0.08, 2: 0.12, 3: 0.5, 6: 0.15, 9: 0.08}, 0.01
SWAPPED = 0.7  # of the wrong labels; the rest name one observable for another
FLOORS = {
    "limit": 0.5,
    "half": 0.15,
    "zero": 0.15,
    "ceiling": 0.2,
}  # what stands for a value out of range
ANOTHER_CELL = 0.5
DECIMAL_SLIP = 0.1  # of the mistyped cells are off by any one power of ten
WILD_VALUE = 0.03  # the density of the logarithm of any other

# New constants: log-normal about a natural size, with these sds and a heavy tail
NEW_CONSTANT_SD, REVERSE_SD, RESCALING_SD, ORDER_SD = 1.5, 2.0, 1.0, 0.4
REGULATOR_STRENGTH, REGULATOR_SD = 1.5, 1.0  # at its usual level; a much weaker one would not show
HILL, HILL_SD, LEAST_HILL, MOST_HILL = 2.0, 0.55, 1.0, 12.0  # a fitted exponent, which is seldom over 4
HILL_RESCALING = 1.5  # of a rate that was tuned without a factor under 1
DELAY, ABSENT_LIFE, DELAY_SD = 0.07, 0.2, 1.2  # of the time course, as are the next two
PULSE_TIME, PULSE_TIME_SD = 0.45, 0.27  # anywhere in it
PULSE_WIDTH, PULSE_WIDTH_SD = 0.1, 0.5
RELATIVE_ERROR = 0.7  # the natural size of a free factor on a rate

# The model's own values
TYPO_SD = 1.5
CLEARLY_OFF = 0.65  # in its logarithm; a value that is off by less is rough, and no typo
FRACTION = 0.5  # what a constant that stands in 1 - k may really be, if the guess at it is over 1
START_LEVEL = 0.3  # of its state's mean level: what an initial value of 0 may really be


class Doubt(NamedTuple):
    """Each value of a sort is off by a factor, whose logarithm has an inferred sd."""

    scale: SharedScale
    heavy: bool = False
    zeros: bool = False  # whether values of 0 are in doubt too


class Precision(NamedTuple):
    """How well the kinetic constants and the initial values are known; None for exactly."""

    name: str
    probability: float
    kinetic: Doubt | None = None
    initial: Doubt | None = None

    @property
    def are_constants_loose(self) -> bool:
        return bool(self.kinetic and self.kinetic.heavy)

    @property
    def is_loose(self) -> bool:
        """Whether some values may be far off."""
        return any(doubt and doubt.heavy for doubt in (self.kinetic, self.initial))


_ROUGH_START = SharedScale("rough start", 0.015, 1.0)  # the experimenter sets these, and most often well
_ROUGH = SharedScale("rough", 0.11, 0.35)  # measured, or taken from a fit to like data
_GUESSED = SharedScale("guessed", 1.1, 0.45)  # from the literature or the thumb: threefold off, and some far more
_UNKNOWN_START = Doubt(SharedScale("start", 0.6, 0.9), heavy=True, zeros=True)
EXACT = Precision("exact", 0.4)
ROUGH = Precision("rough", 0.5, Doubt(_ROUGH), Doubt(_ROUGH_START))
GUESSED = Precision("guessed", 0.08, Doubt(_GUESSED, heavy=True))
GUESSED_START = Precision("guessed start", 0.01, None, _UNKNOWN_START)  # such as an oscillator's phase
ALL_GUESSED = Precision("all guessed", 0.01, Doubt(_GUESSED, heavy=True, zeros=True), _UNKNOWN_START)
PRECISIONS = (EXACT, ROUGH, GUESSED, GUESSED_START, ALL_GUESSED)
# Fitted to these very data, and so perhaps bent to hide a fault. Only the values themselves can show that.
FITTED = Precision("fitted", 0.15, Doubt(SharedScale("fitted", 0.5, 0.15), heavy=True))
CONVERGED_TO = (0.1, 0.2, 0.35, 0.5)  # of their own sds, by which such values may miss the optimum
