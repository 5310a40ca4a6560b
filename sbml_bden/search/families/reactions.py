"""Missing reactions and interactions among the suspects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...hidden.shapes import natural_size
from ...hypotheses.beliefs import NEW_CONSTANT_SD
from ...hypotheses.forms import FORMS, Form, Law
from ...hypotheses.reactions import RATE_CONSTANTS, NewReaction, UserReaction
from ...hypotheses.revision import Edit
from ...model.formula import substitute
from ..screen import Match, joined
from ..survey import Proposals, Survey, surprise
from .members import Members, cases, courses, members, variations

COMPOUND_SUSPECTS = 3


class _Among:
    """Some suspects, and the effect of any law on each of them."""

    def __init__(self, survey: Survey, suspects: np.ndarray) -> None:
        self.survey, self.suspects, self.screen = survey, suspects, survey.screen
        self.kernels = [np.ascontiguousarray(kernel[:, suspects]) for kernel in survey.screen.kernels]
        self.drivers = np.append(suspects, np.setdiff1d(np.arange(len(survey.drivers)), suspects))
        self._counts = len(suspects), len(survey.network.states), len(self.drivers)

    def members(self, form: Form) -> Members:
        return members(form, *self._counts)

    def cases(self, law: Law, forms: tuple[Form, ...]) -> tuple[np.ndarray, list[np.ndarray]]:
        filled, which = cases(law, forms, *self._counts)
        return self.drivers[filled], which

    def pushes(self, found: Members) -> np.ndarray:
        """(member,) the natural size of its rate."""
        moved = found.counts < 0 if (found.counts < 0).any() else found.counts > 0
        return np.exp(np.log(self.survey.natural[self.suspects])[found.moved[:, moved]].mean(axis=1))

    def log_priors(self, form: Form) -> np.ndarray:
        return self.survey.priors.of_form(form, self.drivers[self.members(form).players])

    def edit(self, form: Form, number: int) -> NewReaction:
        """Twin roles are filled in the model's order, so that one reaction is one edit."""
        players = dict(zip(form.roles, self.drivers[self.members(form).players[number]], strict=True))
        for pair in form.twins:
            players |= zip(pair, sorted(players[each] for each in pair), strict=True)
        return NewReaction(form, tuple(self.survey.drivers[each] for each in players.values()))


def _one_way(among: _Among, forms: Sequence[Form]) -> Iterator[Proposals]:
    """Forms with one law share its effects on the suspects, so a member costs only a few products."""
    survey, screen = among.survey, among.screen
    forms = [form for form in forms if form.kind in survey.priors.shares and len(among.members(form).players)]
    screened: dict[Form, tuple[Match, np.ndarray, np.ndarray]] = {}
    for law in dict.fromkeys(form.forward for form in forms):
        sharing, tried = tuple(form for form in forms if form.forward == law), variations(law)
        filled, which = among.cases(law, sharing)
        rates = np.vstack([courses(survey, law, filled, each) for each in tried])
        (grams, overlaps), means = screen.grams(screen.columns(among.kernels, rates)), survey.mean(rates)
        existing = _existing(survey, rates[: len(filled)])
        for form, case in zip(sharing, which, strict=True):
            found = among.members(form)
            rate, moved = case + len(filled) * np.arange(len(tried))[:, None], found.moved
            pairs = grams[:, rate[:, :, None, None], moved[:, :, None], moved[:, None, :]]
            power = np.maximum(pairs @ found.counts @ found.counts, 1e-10 * np.abs(pairs[..., 0, 0]))
            overlap, priors = overlaps[:, rate[:, :, None], moved] @ found.counts, among.log_priors(form)
            for same, direction in existing:
                if np.abs(direction).sum() == np.abs(found.counts).sum():
                    priors[(case == same) & (direction[among.suspects][moved] == found.counts).all(axis=1)] = -np.inf
            match = Match(power.reshape(len(power), -1), overlap.reshape(len(power), -1))
            screened[form] = match, (among.pushes(found) / means[rate]).ravel(), np.tile(priors, len(tried))
    for kind in dict.fromkeys(form.kind for form in forms):
        own = [form for form in screened if form.kind == kind]
        matches, centres, log_priors = zip(*(screened[form] for form in own), strict=True)
        build = partial(_build, among, own, np.cumsum([0, *map(len, centres)]))
        proposals = survey.any_size(kind, joined(matches), np.concatenate(centres), build)
        yield replace(proposals, log_priors=np.concatenate(log_priors))


def _build(among: _Among, forms: list[Form], ends: np.ndarray, number: int, k: float) -> tuple[Edit, dict[str, float]]:
    form = forms[place := int(np.searchsorted(ends, number, "right")) - 1]
    variation, member = divmod(number - ends[place], len(among.members(form).players))
    survey, edit = among.survey, among.edit(form, member)
    halves = {
        f"K_added_{edit.cast[role]}": half * survey.typical[survey.drivers.index(edit.cast[role])]
        for (role, _), half in zip(form.forward.saturations, variations(form.forward)[variation], strict=False)
    }
    return edit, {RATE_CONSTANTS[0]: k / survey.litres(next(iter(edit.effect))), **halves}


def _existing(survey: Survey, rates: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each of these rates that a step has already, with that step's direction: adding it would change a constant."""
    steps = np.reshape([step.rate for step, _ in survey.steps], (-1, rates.shape[1]))
    is_same = rates @ steps.T > (1 - 1e-7) * np.outer(*(np.linalg.norm(each, axis=1) for each in (rates, steps)))
    return [(rate, survey.steps[step][0].direction) for rate, step in np.argwhere(is_same)]


def plain_reactions(survey: Survey) -> Iterator[Proposals]:
    forms = [form for form in FORMS if not form.backward and not form.is_compound]
    return _one_way(_Among(survey, survey.suspects), forms)


def regulated_reactions(survey: Survey) -> Iterator[Proposals]:
    among = _Among(survey, np.sort(survey.located.suspects[:COMPOUND_SUSPECTS]))
    return _one_way(among, [form for form in FORMS if form.is_compound])


def reversible_reactions(survey: Survey) -> Iterator[Proposals]:
    among, screen = _Among(survey, survey.suspects), survey.screen
    own = screen.columns(among.kernels, survey.levels[among.suspects])  # (driver, suspect, measurement)
    for form in FORMS:
        if not form.backward or not len((found := among.members(form)).players):
            continue
        filled, (case,) = among.cases(form.forward, (form,))
        rates, product = (
            courses(survey, form.forward, filled, ()),
            found.players[:, form.roles.index(form.backward.factors)],
        )
        means = np.column_stack([survey.mean(rates)[case], survey.typical[among.suspects][product]])
        centres, forward = among.pushes(found)[:, None] / means, screen.columns(among.kernels, rates)
        columns = np.zeros((len(case), 2, own.shape[2]))
        for moved, count in zip(found.moved.T, found.counts, strict=True):
            columns[:, 0] += forward[case, moved] * (count * centres[:, :1])
            columns[:, 1] -= own[product, moved] * (count * centres[:, 1:])
        grams, overlaps = screen.grams(columns)
        (a, b), (_, d) = np.moveaxis(np.nan_to_num(grams, posinf=0.0, neginf=0.0) + 1e-4 * np.eye(2), (2, 3), (0, 1))
        determinant, (first, second) = np.maximum(a * d - b * b, 1e-12 * a * d), np.moveaxis(overlaps, 2, 0)
        sizes = np.stack([d * first - b * second, a * second - b * first], axis=2)
        sizes = np.where(sizes > 0, sizes / determinant[..., None], np.nan)
        wide = (NEW_CONSTANT_SD * sizes) ** 2
        volume = 1 + a * wide[..., 0] + d * wide[..., 1] + determinant * wide.prod(axis=2)
        scores, levels = screen.score(
            (sizes * overlaps).sum(axis=2), -surprise(sizes).sum(axis=2) - 0.5 * np.log(volume)
        )
        constants = sizes[levels, np.arange(len(case))] * centres

        def build(number: int, _: float, form: Form = form, constants: np.ndarray = constants) -> tuple[Edit, dict]:
            edit = among.edit(form, number)
            return edit, dict(
                zip(RATE_CONSTANTS, constants[number] / survey.litres(next(iter(edit.effect))), strict=True)
            )

        yield Proposals("reaction", scores, levels, np.ones(len(case)), build, among.log_priors(form))


def user_reactions(survey: Survey) -> Iterator[Proposals]:
    """Each is put forward whatever the screen says."""
    for edit in (each for each in survey.priors.extra if isinstance(each, UserReaction)):
        centres = {each.name: each.centre for each in edit.parameters(survey.screen.archive.sizes)}
        course = survey.evaluate([substitute(edit.rate, centres | dict.fromkeys(edit.constants[:1], 1.0))])
        direction = survey.direction({name: n for name, n in edit.effect.items() if name in survey.model.states})
        size = natural_size(direction, survey.natural) / np.maximum(survey.mean(course), 1e-100)

        def build(
            _: int, k: float, edit: Edit = edit, first: tuple[str, ...] = edit.constants[:1]
        ) -> tuple[Edit, dict]:
            return edit, dict.fromkeys(first, k)

        found = survey.any_size("user", survey.screen.match_rates(direction, course), size, build)
        yield replace(found, scores=np.maximum(found.scores, survey.screen.baseline))
