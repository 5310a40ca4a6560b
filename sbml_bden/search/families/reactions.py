"""Missing reactions and interactions among the suspects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...hidden.shapes import natural_size
from ...hypotheses.beliefs import NEW_CONSTANT_SD
from ...hypotheses.forms import FORMS, Form, Law
from ...hypotheses.reactions import RATE_CONSTANTS, NewReaction
from ...hypotheses.revision import Edit
from ...model.formula import substitute
from ..screen import Match
from ..survey import Proposals, Survey, surprise
from .members import Members, courses, members, variations

COMPOUND_SUSPECTS = 3


class _Among:
    """Some suspects, and the effect of any law on each of them."""

    def __init__(self, survey: Survey, suspects: np.ndarray) -> None:
        self.survey, self.suspects, self.screen = survey, suspects, survey.screen
        self.kernels = [np.ascontiguousarray(kernel[:, suspects]) for kernel in survey.screen.kernels]
        self.drivers = np.append(suspects, np.setdiff1d(np.arange(len(survey.drivers)), suspects))

    def members(self, form: Form) -> Members:
        return members(form, len(self.suspects), len(self.survey.network.states), len(self.drivers))

    def cases(self, law: Law, forms: Sequence[Form]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The distinct ways to fill the law's roles (case, role), and each form's members among them."""
        filled = [self.members(form).players[:, [form.roles.index(role) for role in law.roles]] for form in forms]
        every = np.vstack(filled)
        _, first, case = np.unique(every @ len(self.drivers) ** np.arange(every.shape[1]), True, True)
        return self.drivers[every[first]], np.split(case, np.cumsum([len(each) for each in filled])[:-1])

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
    survey, screen = among.survey, among.screen
    forms = [form for form in forms if form.kind in survey.priors.shares and len(among.members(form).players)]
    for law in dict.fromkeys(form.forward for form in forms):
        sharing = [form for form in forms if form.forward == law]
        cases, which = among.cases(law, sharing)
        tried = variations(law)
        rates = np.vstack([courses(survey, law, cases, each) for each in tried])
        grams, overlaps = screen.grams(screen.columns(among.kernels, rates))
        for form, case in zip(sharing, which, strict=True):
            found, count = among.members(form), len(case)
            rate, moved = (
                (case + len(cases) * np.arange(len(tried))[:, None]).ravel(),
                np.tile(found.moved, (len(tried), 1)),
            )
            pairs = grams[:, rate[:, None, None], moved[:, :, None], moved[:, None, :]]
            power = np.maximum(pairs @ found.counts @ found.counts, 1e-10 * np.einsum("lcii->lc", np.abs(pairs)))
            match = Match(power, overlaps[:, rate[:, None], moved] @ found.counts)
            centres = np.tile(among.pushes(found), len(tried)) / survey.mean(rates)[rate]
            priors = among.log_priors(form)
            priors[_exists(among, found, rates[: len(cases)], case)] = -np.inf
            proposals = survey.any_size(form.kind, match, centres, partial(_build, among, form, count, tried))
            yield replace(proposals, log_priors=np.tile(priors, len(tried)))


def _build(among: _Among, form: Form, count: int, tried: list, number: int, k: float) -> tuple[Edit, dict[str, float]]:
    survey, edit = among.survey, among.edit(form, number % count)
    halves = {
        f"K_added_{edit.cast[role]}": half * survey.typical[survey.drivers.index(edit.cast[role])]
        for (role, _), half in zip(form.forward.saturations, tried[number // count], strict=False)
    }
    return edit, {RATE_CONSTANTS[0]: k / survey.litres(next(iter(edit.effect))), **halves}


def _exists(among: _Among, found: Members, rates: np.ndarray, case: np.ndarray) -> np.ndarray:
    """(member,) whether the model has it already, so that it would only change a constant."""
    exists, size = np.zeros(len(case), bool), np.abs(found.counts).sum()
    for step, _ in among.survey.steps:
        if np.abs(step.direction).sum() == size:
            rows = np.flatnonzero((step.direction[among.suspects][found.moved] == found.counts).all(axis=1))
            own = rates[case[rows]]
            exists[rows] |= own @ step.rate > (1 - 1e-7) * np.linalg.norm(own, axis=1) * np.linalg.norm(step.rate)
    return exists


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
        cases, (case,) = among.cases(form.forward, [form])
        rates, product = (
            courses(survey, form.forward, cases, ()),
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
    for edit in survey.priors.extra:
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
