"""SBML as it occurs. Each value is checked in our simulation, and in roadrunner on an edited export."""

import math

import libsbml
import pytest
from sbml_tools import DECAY, altered, at_level, run, with_local_parameters

from sbml_bden import InputError, perturb
from sbml_bden.sbml.antimony import antimony_to_sbml
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import simulate

SUBMODELS = "model part()\n J: A -> ; k * A; A = 8; k = 0.5\nend\nmodel whole()\n a: part(); b: part(); b.k = 1\nend"
KNOWN = {
    "amount": ("compartment c = 4; substanceOnly species N in c; N = 8; N -> ; 0.5 * N", "N", 2, 8 / math.e),
    "concentration": ("compartment c = 4; species A in c; A = 8; A -> ; 2 * A", "[A]", 2, 8 / math.e),
    "given as amount": ("compartment c = 4; species A in c; A = 8 / c; A -> ; 2 * A", "[A]", 2, 2 / math.e),
    "rate rule": ("A = 1; A -> ; 0.5 * A; z = 2; z' = A - z", "z", 2, 2 / math.e),
    "boundary": ("$G -> A; 0.4 * G; A -> ; 0.2 * A; G = 5; A = 0", "[A]", 5, 10 * (1 - 1 / math.e)),
    "initial assignment": ("dose = 3; A = 2 * dose; A -> ; 0.5 * A", "[A]", 2, 6 / math.e),
    "event": ("A = 10; k = 0.1; A -> ; k * A; at time > 2: k = 1", "[A]", 4, 10 * math.exp(-2.2)),
    "natural logarithm": ("A = 8; A -> ; ln(2) / 3 * A", "[A]", 3, 4),
    "tiny": ("A = 0; -> A; 1e-13; A -> ; 0.5 * A", "[A]", 4, 2e-13 * (1 - math.exp(-2))),
    "functions": (
        "function f(a, b)\n a * b\nend\nfunction g(b)\n f(b, 0.5)\nend\nA = 8; A -> ; g(A)",
        "[A]",
        2,
        8 / math.e,
    ),
    "growing compartment": ("compartment c = 1; c' = 1; species A in c; A = 8; A -> ; 0", "[A]", 3, 2),
    "a reaction's rate": ("J: A -> ; 0.5 * A; -> B; J; A = 8; B = 0", "[B]", 2, 8 - 8 / math.e),
    "rateOf": ("compartment c = 2; species A in c; A -> ; A; A = 8; z = 8; z' = rateOf(A)", "z", 2, 8 / math.e),
    "submodels": (SUBMODELS, "[b_A]", 1, 8 / math.e),
}


@pytest.mark.parametrize("kind", KNOWN)
def test_known_values(kind):
    text, key, time, value = KNOWN[kind]
    model, name = read_model(text), key.strip("[]")
    for _ in range(2):
        assert simulate(model, [time])[name].tolist() == pytest.approx([value], rel=1e-5, abs=0)
    export = perturb.write_sbml(perturb.add_reaction(model, f"-> {name}", "none", {"none": 0}))
    assert run(export, [time], key, absolute=1e-12 * value) == pytest.approx([value], rel=1e-6, abs=0)


def test_late_repeated_unsorted_times():
    assert simulate(read_model(DECAY), [4, 2, 2])["A"].tolist() == pytest.approx([1.353, 3.679, 3.679], abs=1e-3)


def test_states_are_what_can_be_wrong():
    assert read_model("$G -> A; G; G = 5; A = 0; z' = A; z = 0; species S; S := 2 * A").states == ("A", "z")


def test_an_initial_assignment_follows_a_setting_and_survives_export():
    model = read_model(KNOWN["initial assignment"][0])
    assert simulate(model, [0], settings={"dose": 5.0})["A"].tolist() == [10]
    assert read_model(perturb.write_sbml(perturb.set_parameter(model, "dose", 5))).initial["A"] == model.initial["A"]


def test_local_parameters_keep_their_own_values():
    model = with_local_parameters()
    assert simulate(model, [1]).iloc[0].tolist() == pytest.approx([math.exp(-rate) for rate in (0.1, 0.2, 0.7)])
    assert sorted(model.local.values()) == [("J1", "k"), ("J2", "k")]


@pytest.mark.parametrize("level", [(1, 2), (2, 1), (2, 2), (2, 4), (2, 5), (3, 1), (3, 2)])
def test_every_level_is_read_and_edited(level):
    model = read_model(at_level(DECAY, *level))
    assert simulate(model, [2])["A"].tolist() == pytest.approx([10 / math.e])
    edited = perturb.add_hidden_input(perturb.add_reaction(model, "B -> 2 A", "0 * B"), "A", formula="max(1, time)")
    export = perturb.write_sbml(edited)
    assert 'level="{}" version="{}"'.format(*(level if level[0] > 1 else (2, 4))) in export
    assert run(export, [1], "[A]") == pytest.approx([2 + 8 * math.exp(-0.5)])


def test_conversion_factors():
    def change(model):
        model.setConversionFactor("two")
        model.getSpecies("B").setConversionFactor("three")

    model = read_model(altered(f"{DECAY}; two = 2; three = 3", change))
    assert simulate(model, [1]).iloc[0].tolist() == pytest.approx([10 / math.e, 15 * (1 - 1 / math.e)])
    export = perturb.write_sbml(perturb.add_hidden_input(model, "B", formula="1"))
    assert run(export, [1], "[B]") == pytest.approx([15 * (1 - 1 / math.e) + 1])


def test_stoichiometry_math():
    def change(model):
        model.getReaction(0).getProduct(0).createStoichiometryMath().setMath(libsbml.parseL3Formula("6 * k"))

    assert simulate(read_model(altered(DECAY, change, (2, 4))), [2])["B"].tolist() == pytest.approx([30 - 30 / math.e])


def test_a_stoichiometry_with_an_id_outlives_its_reaction():
    model = read_model("J: A -> n B; 0.5 * A; n = 3; -> C; n; A = 10; B = 0; C = 0")
    assert simulate(model, [2])["B"].tolist() == pytest.approx([30 - 30 / math.e])
    assert run(perturb.write_sbml(perturb.set_parameter(model, "n", 2)), [2], "[B]") == pytest.approx(
        [20 - 20 / math.e]
    )
    assert run(perturb.write_sbml(perturb.remove_reaction(model, "J")), [2], "[C]") == pytest.approx([6])


def test_a_species_named_twice_on_one_side_counts_twice():
    def change(model):
        model.getReaction(0).getListOfProducts().append(model.getReaction(0).getProduct(0))

    assert read_model(altered(DECAY, change)).reactions["J"].products == {"B": 2}


def test_copasis_rate_of_function():
    def change(model):
        address = "http://en.wikipedia.org/wiki/Derivative"
        note = f'<symbols xmlns="http://sbml.org/annotations/symbols" definition="{address}"/>'
        model.getFunctionDefinition(0).setAnnotation(note)

    model = read_model(altered(f"function slope(a)\n 0\nend\n{DECAY}; v := slope(B)", change, (2, 4)))
    assert simulate(model, [0], ["v"])["v"].tolist() == [5]


def test_a_parameter_without_a_value():
    unused = read_model(altered(f"{DECAY}; q = 1", lambda model: model.getParameter("q").unsetValue()))
    assert "q" not in unused.initial
    assert perturb.write_sbml(unused) == unused.sbml
    given = read_model(altered(DECAY, lambda model: model.getParameter("k").unsetValue()), {"k": 1.0})
    assert run(perturb.write_sbml(given), [1], "[A]") == pytest.approx([10 / math.e])


def package(name, content):
    sbml = at_level(DECAY, 3, 1).replace("</model>", f"{content}</model>")
    return sbml.replace(
        "<sbml ",
        f'<sbml xmlns:{name}="http://www.sbml.org/sbml/level3/version1/{name}/version1" {name}:required="true" ',
    )


def doubling(count):
    functions = "".join(f"function f{n}(x)\n f{n - 1}(x) / f{n - 1}(x)\nend\n" for n in range(1, count))
    return f"function f0(x)\n x + 1\nend\n{functions}A -> ; f{count - 1}(A); A = 1"


SBML = antimony_to_sbml(DECAY)
REFUSED = {
    "reaction J uses delay": lambda: "J: A -> ; delay(A, 1); A = 1",
    "Reaction J has no kinetic law": lambda: altered(DECAY, lambda model: model.getReaction(0).unsetKineticLaw()),
    "Reaction J is marked fast": lambda: altered(DECAY, lambda model: model.getReaction(0).setFast(True), (2, 4)),
    "algebraic rule 0 = .*A": lambda: f"{DECAY}; var x = 1; 0 = A - x",
    "Reaction J uses k, which has no value": lambda: "J: A -> ; k * A; A = 1",
    "Reaction J uses q, which is not declared": lambda: SBML.replace("<ci> k </ci>", "<ci> q </ci>"),
    "species Q, which is not declared": lambda: SBML.replace('species="B"', 'species="Q"'),
    "id A is declared twice": lambda: SBML.replace('id="k"', 'id="A"'),
    "in a circle: .*x": lambda: antimony_to_sbml(f"{DECAY}; x := y; y := k").replace("<ci> k </ci>", "<ci> x </ci>"),
    "normal": lambda: "J: A -> ; normal(1, 2) * A; A = 1",
    "qualitative": lambda: package("qual", "<qual:listOfQualitativeSpecies/>"),
    "constraint-based": lambda: package("fbc", "<fbc:listOfObjectives/>").replace("kineticLaw", "annotation"),
    "not valid SBML(.|\n)*initialConcentration": lambda: SBML.replace('Concentration="10"', 'Concentration="1,5"'),
    "not valid SBML(.|\n)*tims": lambda: SBML.replace("<times/>", "<tims/>"),
    "cut short": lambda: SBML[:-40],
    "starts with <html>": lambda: "<html><body>Not found</body></html>",
    "neither SBML nor valid Antimony": lambda: "time,A\n0,1\n",
    "nothing to simulate": lambda: "k = 1",
    "XML entity 'secret'": lambda: SBML.replace("<sbml", '<!DOCTYPE sbml [<!ENTITY secret SYSTEM "s.txt">]><sbml'),
    "500 elements deep": lambda: SBML.replace("<ci> k </ci>", "<apply><exp/>" * 10**5 + "<pi/>" + "</apply>" * 10**5),
    "5,000 arguments": lambda: SBML.replace("<ci> k </ci>", "<ci> k </ci>" * 6000),
    "nested more than 200 deep": lambda: "A -> ; " + "(" * 5000 + "A" + ")" * 5000,
    "1,000 operators": lambda: "A -> ; " + "A - " * 9000 + "A",
    "'µ' only in quotes": lambda: "A -> ; µ * A",
    "terms once its functions are expanded": lambda: doubling(17),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_work_is_refused_by_name(message):
    source = REFUSED[message]()
    with pytest.raises(InputError, match=message):
        read_model(source)


def test_too_many_states(monkeypatch):
    monkeypatch.setattr("sbml_bden.sbml.read.MAX_STATES", 1)
    with pytest.raises(InputError, match="2 states; the limit is 1"):
        read_model(DECAY)
