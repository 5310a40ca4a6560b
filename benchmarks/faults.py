"""The kinds of planted fault. Each draws one for a system, or gives None if its draw has no place in the model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from planting import Fault, Plain, System, rate_constants

from sbml_bden.model import edits
from sbml_bden.model.formula import Call, Formula, divide, is_call, plus, power, substitute, symbols, text, times
from sbml_bden.model.model import Model, Reaction
from sbml_bden.model.rewriting import map_formulas, may_be_negative

STEPS = ("A + B -> C", "2 A -> B", "A + B -> 2 C", "A + B -> 2 B", "A -> 2 B", "A -> B + C")


def _pick(options: Sequence, rng: Generator):
    return options[rng.integers(len(options))] if len(options) else None


def _between(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _states(system: System, rng: Generator, but: Sequence[str] = ()) -> list[str]:
    """Those that are ever present, shuffled."""
    return [str(name) for name in rng.permutation(system.model.states) if name not in but and _level(system, name) > 0]


def _level(system: System, state: str) -> float:
    return float(system.course[state].mean())


def _mean(system: System, formula: Formula) -> float:
    name = system.model.new_id("formula")
    plain = Plain(replace(system.model, rules={**system.model.rules, name: formula}))
    return float(np.abs(plain.course([name], system.horizon, len(system.course))).mean())


def _held_in(system: System, formula: Formula) -> tuple[str, ...]:
    return tuple(name for name in system.model.depends_on(formula) if name in system.model.states)


def _reaction(system: System, rng: Generator, fits: Callable[[Reaction], object] = bool) -> tuple[str, Reaction | None]:
    return _pick([each for each in system.model.reactions.items() if fits(each[1])], rng) or ("", None)


def _rewriting(name: str, **parts: object) -> Callable[[Model], Model]:
    def edit(model: Model) -> Model:
        new = replace(model.reactions[name], **parts)
        words = f"made {name} {edits.equation(new.reactants, new.products)} at rate {text(new.rate)}"
        return replace(model, reactions={**model.reactions, name: new}, changes=(*model.changes, words))

    return edit


def _step(system: System, verdict: str, left: Mapping, right: Mapping, shape: Formula, rng: Generator) -> Fault | None:
    """A new reaction, which over the experiment moves about the peak level of its scarcest participant."""
    model, name = system.model, f"r{rng.integers(1000, 10000)}"
    scarcest = min([*left, *right], key=lambda state: system.course[state].max())
    if not (mean := _mean(system, shape)):
        return None
    constant = _between(0.5, 2, rng) * float(system.course[scarcest].max()) / system.horizon / mean
    rate = times(model.volume(scarcest), f"k{name}", shape)
    add = partial(
        edits.add_reaction, reactants=left, products=right, rate=rate, constants={f"k{name}": constant}, id=name
    )
    return Fault(verdict, name, _held_in(system, shape), **{"true" if verdict == "missing" else "given": add})


def missing_reaction(system: System, rng: Generator) -> Fault:
    name, old = _reaction(system, rng)
    return Fault("missing", name, _held_in(system, old.rate), given=partial(edits.remove_reaction, reaction=name))


def wrong_reaction(system: System, rng: Generator) -> Fault | None:
    a, b, *_ = _states(system, rng)
    return _step(system, "wrong", {a: 1}, _pick([{}, {b: 1}], rng), a, rng)


def interaction(system: System, rng: Generator, verdict: str) -> Fault | None:
    """One state catalyses the making or the removal of another."""
    a, b, *_ = _states(system, rng)
    return _step(system, verdict, *_pick([({}, {b: 1}, a), ({b: 1}, {}, times(a, b))], rng), rng)


def regulation(system: System, rng: Generator, verdict: str) -> Fault | None:
    name, old = _reaction(system, rng)
    if not (others := _states(system, rng, _held_in(system, old.rate))):
        return None
    strength, sign = _between(1, 4, rng) / _level(system, others[0]), _pick([1, -1], rng)
    add = partial(edits.add_regulator, reaction=name, regulator=others[0], sign=sign, strength=strength, id=f"c_{name}")
    return Fault(verdict, name, (others[0],), **{"true" if verdict == "missing" else "given": add})


def _factor(rng: Generator) -> float:
    return _between(3, 8, rng) ** _pick([1, -1], rng)


def parameter(system: System, rng: Generator) -> Fault | None:
    if not (name := _pick(rate_constants(system.model), rng)):
        return None
    value = system.model.initial[name] * _factor(rng)
    return Fault("parameter", name, given=partial(edits.set_parameter, name=name, value=value))


def mass_action(system: System, rng: Generator) -> Fault | None:
    if len(roles := dict(zip("ABC", _states(system, rng), strict=False))) < 3:
        return None
    left, right = ({roles[role]: n for role, n in side.items()} for side in edits.parse_equation(_pick(STEPS, rng)))
    return _step(system, "missing", left, right, times(*(power(name, n) for name, n in left.items())), rng)


def michaelis_menten(system: System, rng: Generator) -> Fault | None:
    """A removal or a conversion, one time in three with a state as its enzyme."""
    a, b, *others = _states(system, rng)
    saturation = divide(a, plus(_between(0.2, 1, rng) * _level(system, a), a))
    enzyme = _pick([1.0, 1.0, *others[:1]], rng)
    return _step(system, "missing", {a: 1}, _pick([{}, {b: 1}], rng), times(enzyme, saturation), rng)


def hill(system: System, rng: Generator) -> Fault | None:
    """A production that another state switches on or off."""
    a, b, *_ = _states(system, rng)
    x = power(divide(a, _between(0.5, 1.5, rng) * _level(system, a)), float(rng.integers(2, 5)))
    return _step(system, "missing", {}, {b: 1}, divide(_pick([x, x, 1.0], rng), plus(1.0, x)), rng)


def _parts(formula: Formula) -> Iterator[tuple[Formula, Callable[[Formula], Formula]]]:
    """Each part, with the function that gives the whole formula with something else in its place."""
    yield formula, lambda new: new
    for n, argument in enumerate(formula.args if isinstance(formula, Call) else ()):
        for part, put in _parts(argument):
            yield (
                part,
                lambda new, n=n, put=put: Call(formula.op, (*formula.args[:n], put(new), *formula.args[n + 1 :])),
            )


def _sites(system: System, op: str) -> list[tuple[str, Call, Callable[[Formula], Formula]]]:
    reactions = system.model.reactions.items()
    return [(name, part, put) for name, each in reactions for part, put in _parts(each.rate) if is_call(part, op)]


def reverse_step(system: System, rng: Generator) -> Fault | None:
    """A reversible law loses its backward term; in a model without one, a conversion is reversible in truth."""
    model = system.model
    conversions = {name: {*each.products} for name, each in model.reactions.items() if each.reactants}
    sites = [site for site in _sites(system, "minus") if conversions.get(site[0], set()) & {*symbols(site[1].args[1])}]
    if sites:
        name, part, put = _pick(sites, rng)
        return Fault("missing", name, _held_in(system, part.args[1]), given=_rewriting(name, rate=put(part.args[0])))
    _, old = _reaction(
        system, rng, lambda r: r.reactants and r.products and {*r.reactants, *r.products} <= {*model.states}
    )
    if not old or may_be_negative(old.rate, model):
        return None
    shape = times(*(power(name, count) for name, count in old.products.items()))
    return _step(system, "missing", old.products, old.reactants, shape, rng)


def missing_term(system: System, rng: Generator) -> Fault | None:
    """A sum within a rate law loses a term that holds a state."""
    sites = [(*site, term) for site in _sites(system, "plus") for term in site[1].args if _held_in(system, term)]
    if not sites:
        return None
    name, part, put, term = _pick(sites, rng)
    rest = plus(*(each for each in part.args if each is not term))
    return Fault("missing", name, _held_in(system, term), given=_rewriting(name, rate=put(rest)))


def wrong_term(system: System, rng: Generator) -> Fault | None:
    """A sum within a rate law gains a term in another state."""
    name, part, put = _pick(_sites(system, "plus"), rng) or ("", None, None)
    if not name or not (others := _states(system, rng, _held_in(system, part))):
        return None
    constant, value = f"c_{name}", _between(0.5, 3, rng) * _mean(system, part) / _level(system, others[0])
    rewrite = _rewriting(name, rate=put(plus(part, times(constant, others[0]))))
    return Fault(
        "wrong", name, (others[0],), given=lambda m: rewrite(replace(m, initial={**m.initial, constant: value}))
    )


def _participant(system: System, rng: Generator, *sides: str) -> tuple[str, Reaction, str, str] | None:
    """A reaction's id, the reaction, one of `sides`, and a state that stands on that side alone."""
    options = [
        (name, each, side, state)
        for name, each in system.model.reactions.items()
        for side in sides
        for state in getattr(each, side)
        if state in system.model.states and (state in each.reactants) != (state in each.products)
    ]
    return _pick([each for each in options if _level(system, each[3]) > 0], rng)


def stoichiometry(system: System, rng: Generator) -> Fault:
    name, old, side, state = _participant(system, rng, "reactants", "products")
    counts = getattr(old, side)
    new = {**counts, state: 2.0 if counts[state] == 1 else 1.0}
    return Fault("wrong", name, _held_in(system, old.rate), given=_rewriting(name, **{side: new}))


def order(system: System, rng: Generator) -> Fault | None:
    """A squared reactant enters linearly, or any other one squared, with the same rate at its mean level."""
    name, old, _, state = _participant(system, rng, "reactants") or ("", None, "", "")
    if not old or state not in symbols(old.rate):
        return None
    squares = [put for part, put in _parts(old.rate) if part == power(state, 2.0)]
    level = _level(system, state)
    rate = (
        squares[0](times(level, state)) if squares else substitute(old.rate, {state: divide(power(state, 2.0), level)})
    )
    return Fault("wrong", name, (state,), given=_rewriting(name, rate=rate))


def swapped(system: System, rng: Generator, side: str) -> Fault | None:
    """Another state takes a participant's place, in the rate law too, where it is scaled to the same mean level."""
    name, old, _, state = _participant(system, rng, side) or ("", None, "", "")
    if not old or not (others := _states(system, rng, [*old.reactants, *old.products])):
        return None
    new = {others[0] if each == state else each: count for each, count in getattr(old, side).items()}
    rate = substitute(old.rate, {state: times(_level(system, state) / _level(system, others[0]), others[0])})
    sources = (*_held_in(system, old.rate), *_held_in(system, rate))
    return Fault("wrong", name, sources, given=_rewriting(name, rate=rate, **{side: new}))


def initial_value(system: System, rng: Generator) -> Fault:
    state = _states(system, rng)[0]
    value = float(system.course[state].iloc[0]) * _factor(rng) or _level(system, state)
    return Fault("parameter", state, given=partial(edits.set_parameter, name=state, value=value))


def held_species(system: System, rng: Generator) -> Fault:
    state = _states(system, rng)[0]
    return Fault("missing", state, given=partial(edits.hide_species, species=state))


def intermediate(system: System, rng: Generator) -> Fault | None:
    """In truth a product first waits in an unmeasured form, for a tenth to a third of the experiment."""
    name, old, _, state = _participant(system, rng, "products") or ("", None, "", "")
    if not old or may_be_negative(old.rate, system.model):
        return None
    waiting, constant = f"pre_{state}", 1 / (_between(0.1, 0.33, rng) * system.horizon)
    divert = _rewriting(name, products={waiting if each == state else each: n for each, n in old.products.items()})

    def delay(model: Model) -> Model:
        home = model.species[state].compartment
        model = divert(edits.add_species(model, waiting, 0.0, home))
        return edits.add_reaction(
            model, {waiting: 1}, {state: 1}, times(home, "k_release", waiting), {"k_release": constant}
        )

    return Fault("missing", name, _held_in(system, old.rate), true=delay)


def hidden_species(system: System, rng: Generator) -> Fault:
    """The supplement's hidden influence: a state is gone from the model, and its initial value stands in its place."""
    state = _states(system, rng)[0]
    level = {state: system.model.initial[state]}

    def without(table: Mapping) -> dict:
        return {name: value for name, value in table.items() if name != state}

    def unmeasured(model: Model) -> Model:
        """The supplement takes the observables' formulas to be right, so the true ones lose the state too."""
        observed = {name: substitute(rule, level) for name, rule in model.rules.items() if name in system.observed}
        return replace(model, rules={**model.rules, **observed})

    def remove(model: Model) -> Model:
        model = map_formulas(edits.hide_species(model, state), lambda formula: substitute(formula, level))
        reactions = {n: Reaction(without(r.reactants), without(r.products), r.rate) for n, r in model.reactions.items()}
        reactions = {name: each for name, each in reactions.items() if each.reactants or each.products}
        return replace(model, species=without(model.species), initial=without(model.initial), reactions=reactions)

    return Fault("unscored", state, true=unmeasured, given=remove)


def spurious_inhibition(system: System, rng: Generator) -> Fault | None:
    """Figure S3 of the supplement: in the DREAM6 network, mRNA 3 wrongly removes protein 6."""
    return _step(system, "wrong", {"p6": 1}, {}, times("m3", "p6"), rng)
