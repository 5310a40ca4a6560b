import math
import re
from dataclasses import replace

import libsbml
import pytest
from sbml_tools import DECAY, altered, at_level, run, with_local_parameters

from sbml_bden import InputError, perturb
from sbml_bden.model.formula import TIME, Call, divide, minus, plus, times
from sbml_bden.model.model import Event, Model, Reaction, Species
from sbml_bden.sbml.read import read_model
from sbml_bden.sbml.write import to_antimony, write_sbml

RICH = """function mm(v, s, K)
  v * s / (K + s)
end
compartment c = 2; species A in c, B in c, $G in c, E in c
J1: A => B; c * mm(k, A, K) * E; J2: G => A; k * G; J3: B => ; d * B
A = 10; B = 2 * dose; G = 1; E = 1; k = 0.5; K = 2; d = 0.1; dose = 3; spare = 7; z = 1; z' = A - z; total := A + B
pulse: at time > 2: A = 5
"""


def changed(model, **tables):
    """`None` removes an entry."""
    merged = {name: {**getattr(model, name), **entries} for name, entries in tables.items()}
    return replace(model, **{name: {k: v for k, v in table.items() if v is not None} for name, table in merged.items()})


DIFFERENCES = {
    "no reaction": {"reactions": {"J3": None}, "initial": {"d": None}},
    "new reaction": {
        "reactions": {"J4": Reaction({"A": 2.0}, {"E": 0.5}, times("q", "A", "G"))},
        "initial": {"q": 2.0},
    },
    "other sides": {"reactions": {"J3": Reaction({"B": 2.0, "E": 1.0}, {"A": 3.0}, times("d", "B"))}},
    "fewer sides": {"reactions": {"J2": Reaction({}, {"A": 1.0}, times("k", "G"))}},
    "values": {"initial": {"A": 3.0, "c": 4.0, "k": 2.0, "z": 0.0}},
    "assignment replaced": {"initial": {"B": 1.0}},
    "assignment added": {"initial": {"A": times(3.0, "dose"), "K": plus("k", 1.0)}},
    "amount given": {"initial": {"A": divide(3.0, "c")}},
    "constant to rule": {"initial": {"k": None}, "rules": {"k": plus(1.0, TIME)}},
    "boundary to rule": {"initial": {"G": None}, "rules": {"G": TIME}},
    "species to rule": {"initial": {"B": None}, "rules": {"B": TIME}, "species": {"B": Species("c", held=True)}},
    "rule to constant": {"initial": {"total": 2.0}, "rules": {"total": None}},
    "other rules": {"rules": {"total": times("A", "new"), "new": TIME}, "rate_rules": {"z": "B", "d": 0.1}},
    "no rate rule": {"rate_rules": {"z": None}},
    "rate rule to rule": {"rate_rules": {"z": None}, "initial": {"z": None}, "rules": {"z": "A"}},
    "held and freed": {"species": {"A": Species("c", held=True), "G": Species("c")}},
    "amount": {"species": {"A": Species("c", is_amount=True)}},
    "new species": {"species": {"N": Species("c"), "spare": Species("c")}, "initial": {"N": 2.0}},
    "no event": {"events": {"pulse": None}},
    "events": {"events": {name: Event(Call("gt", (TIME, 1.0)), {"k": 2.0}, 1.0) for name in ("pulse", "other")}},
    "names": {"names": {"A": "a <b> & c", "J1": "first"}},
}


@pytest.mark.parametrize("level", [(2, 4), (3, 1), (3, 2)])
@pytest.mark.parametrize("difference", DIFFERENCES)
def test_any_difference_reads_back(difference, level):
    model = changed(read_model(at_level(RICH, *level)), **DIFFERENCES[difference])
    assert replace(read_model(write_sbml(model)), sbml=model.sbml) == model


@pytest.mark.parametrize("level", [(2, 4), (3, 2)])
def test_a_stoichiometry_may_become_a_formula(level):
    model = changed(
        read_model(at_level(DECAY, *level)), reactions={"J": Reaction({"A": 1.0}, {"B": times(6.0, "k")}, 1.0)}
    )
    assert run(write_sbml(model), [2], "[B]") == pytest.approx([6])


def test_a_model_without_a_file():
    model = Model({"A": Species("c")}, ("c",), {"A": 8.0, "c": 2.0}, {"J": Reaction({"A": 1.0}, {}, "A")})
    assert run(write_sbml(model), [2], "[A]") == pytest.approx([8 / math.e])


def test_no_difference_gives_the_very_text():
    text = read_model(DECAY).sbml.replace("<listOfSpecies>", "<!-- mine -->\t<listOfSpecies>")
    assert write_sbml(perturb.set_parameter(perturb.set_parameter(text, "k", 2), "k", 0.5)) == text


def reaction(sbml, name):
    return re.search(rf'(?s)<reaction [^>]*id="{name}".*?</reaction>', sbml)[0]


def test_function_calls_modifiers_and_direction_follow_the_law():
    model = read_model(RICH)
    law = reaction(write_sbml(perturb.add_regulator(model, "J1", "G", +1)), "J1")
    assert "<ci> mm </ci>" in law
    assert re.findall('modifierSpeciesReference species="(.)"', law) == ["E", "G"]
    assert 'reversible="false"' in law
    law = reaction(write_sbml(perturb.remove_regulator(model, "J1", "E")), "J1")
    assert "<ci> mm </ci>" in law
    assert "modifier" not in law
    backward = replace(model.reactions["J1"], rate=minus(model.reactions["J1"].rate, "B"))
    assert 'reversible="true"' in reaction(write_sbml(changed(model, reactions={"J1": backward})), "J1")


def test_an_initial_value_keeps_its_unit():
    model = read_model("compartment c = 4; species A in c; A = 8 / c; A -> ; A")
    assert 'initialAmount="12"' in write_sbml(perturb.set_parameter(model, "A", 3))


def test_local_parameters_stay_local():
    model = perturb.add_regulator(perturb.set_parameter(with_local_parameters(), "J1.k", 0.9), "J1", "C", -1, 0)
    export = write_sbml(model)
    assert read_model(export).local == model.local
    assert run(export, [1], "[A]", "[B]", "[C]")[0] == pytest.approx([math.exp(-rate) for rate in (0.9, 0.2, 0.7)])


def test_a_local_parameter_goes_global_where_it_must():
    model = with_local_parameters()
    seen_elsewhere = perturb.add_reaction(model, "C ->", "J2_k * C")
    hiding = changed(model, reactions={"J2": Reaction({"B": 1.0}, {}, times("J2_k", "k", "B"))})
    ruled = changed(model, initial={"J2_k": None}, rules={"J2_k": times(2.0, TIME)})
    orphaned = perturb.remove_reaction(seen_elsewhere, "J2")
    for edited, rates in ((seen_elsewhere, (0.2, 0.9)), (hiding, (0.06, 0.7)), (ruled, (1, 0.7)), (orphaned, (0, 0.9))):
        assert run(write_sbml(edited), [1], "[B]", "[C]")[0] == pytest.approx([math.exp(-rate) for rate in rates])


def test_the_oldest_version_gets_its_rules_in_order():
    model = read_model(at_level(f"{DECAY}; v := 2 * k", 2, 1))
    export = write_sbml(changed(model, initial={"k": None}, rules={"k": TIME}))
    assert re.findall('variable="(.)"', export) == ["k", "v"]


def test_the_record_of_changes_stays_text_and_has_no_date():
    def change(model):
        model.setNotes('<p xmlns="http://www.w3.org/1999/xhtml">Mine</p>')

    model = perturb.add_reaction(altered(DECAY, change), "B -> A", "k * B")
    model = replace(model, changes=(*model.changes, "<script>a & b</script>\0"))
    export = write_sbml(model)
    assert re.search("(?s)Mine.*added reaction.*&lt;script&gt;a &amp; b", export)
    assert "isDerivedFrom" in export
    assert "SBO:0000396" in reaction(export, "added_reaction")
    assert "W3CDTF" not in export
    assert write_sbml(model) == export
    again = write_sbml(perturb.scale_reaction(export, "J", 2))
    assert again.count("Edited with") == again.count("urn:sha256") == 2


def test_a_curated_files_annotations_survive(shared):
    model = read_model(shared / "data/biomodels/BIOMD0000000072.xml")
    export = write_sbml(perturb.add_regulator(model, "reaction_4", "Ga", -1))
    for pattern in ('resource="([^"]*)"', ' (?:meta)?id="([^"]*)"', "<vCard:Family>(.*)<", "W3CDTF>(.*)<"):
        assert set(re.findall(pattern, model.sbml)) <= set(re.findall(pattern, export))
    assert 'level="2" version="1"' in export
    assert re.search("(?s)<bqmodel:isDerivedFrom.*BIOMD0000000072.*</bqmodel:isDerivedFrom>", export)


def test_drawings_and_groups_let_go_of_a_removed_reaction():
    document = libsbml.readSBMLFromString(at_level(RICH, 3, 1))
    for name in ("layout", "groups"):
        document.enablePackage(f"http://www.sbml.org/sbml/level3/version1/{name}/version1", name, True)
        document.setPackageRequired(name, False)
    drawing = document.getModel().getPlugin("layout").createLayout()
    drawing.setId("drawing")
    glyph = drawing.createReactionGlyph()
    glyph.setId("arrow")
    glyph.setReactionId("J3")
    group = document.getModel().getPlugin("groups").createGroup()
    group.setKind("collection")
    for name in ("J1", "J3"):
        group.createMember().setIdRef(name)
    export = write_sbml(perturb.remove_reaction(document, "J3"))
    assert '"J3"' not in export
    assert 'idRef="J1"' in export


def test_only_new_errors_count():
    valid = read_model(DECAY).sbml
    flawed = valid.replace('id="B"', 'id="B" conversionFactor="A"')  # which must be a parameter
    assert read_model(write_sbml(perturb.set_parameter(flawed, "k", 2))).initial["k"] == 2
    with pytest.raises(InputError, match="would not be valid SBML(.|\n)*'q'"):
        write_sbml(changed(read_model(valid), reactions={"J": Reaction({"A": 1.0}, {}, "q")}))


def test_antimony_simulates_as_the_sbml_does():
    model = perturb.add_hidden_input(perturb.add_reaction(RICH, "B -> z", "d * B"), "A", [0, 1, 3], [0, 2, -1])
    keys = "[A]", "[B]", "z"
    assert run(read_model(to_antimony(model)).sbml, [1, 4], *keys) == pytest.approx(
        run(write_sbml(model), [1, 4], *keys)
    )
