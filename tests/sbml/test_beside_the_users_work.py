"""Reading a model neither depends on what else the process does with the modelling libraries, nor disturbs it."""

from concurrent.futures import ThreadPoolExecutor

import antimony
import pytest
import roadrunner

from sbml_bden import InputError, perturb, read_model

PART = "model part()\n S -> ; k * S; S = 1; k = {}\nend\n"
WHOLE = 'import "part.ant"\nmodel whole()\n a: part()\nend\n'


@pytest.fixture
def users_modules():
    antimony.loadAntimonyString(PART.format(7))
    yield
    antimony.clearPreviousLoads()
    antimony.clearDirectories()
    antimony.setBareNumbersAreDimensionless(False)


def test_the_users_antimony_modules_and_folders_stay(users_modules, tmp_path):
    (tmp_path / "extra.ant").write_text("model extra()\n x = 1\nend\n")
    antimony.addDirectory(str(tmp_path))
    before = antimony.getNumFiles(), antimony.getModuleNames(), antimony.getSBMLString("part")
    model = read_model(PART.format(0.25))
    assert model.initial["k"] == 0.25 and "k = 0.25" in perturb.to_antimony(model)
    with pytest.raises(InputError):
        read_model("S -> -> ;")
    assert (antimony.getNumFiles(), antimony.getModuleNames(), antimony.getSBMLString("part")) == before
    assert antimony.loadAntimonyString('import "extra.ant"\n') >= 0


def test_the_users_antimony_modules_and_settings_are_not_used(users_modules):
    plain = read_model("U -> ; 0.125 * U; U = 1").sbml
    antimony.setBareNumbersAreDimensionless(True)
    assert read_model("U -> ; 0.125 * U; U = 1  # another text, so that it is converted again").sbml == plain
    with pytest.raises(InputError, match="line 2"):
        read_model("model whole()\n a: part()\nend\n")


def test_an_import_is_read_afresh_from_beside_the_model(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/whole.ant").write_text(WHOLE)
    (tmp_path / "part.ant").write_text(PART.format(1))
    monkeypatch.chdir(tmp_path)
    for rate in (2, 3):
        (tmp_path / "models/part.ant").write_text(PART.format(rate))
        assert read_model("models/whole.ant").initial["a_k"] == rate
    assert read_model(WHOLE).initial["a_k"] == 1


def test_threads_read_edit_and_write_their_own_models():
    def round_trip(number):
        model = read_model(f"S{number} -> ; k * S{number}; S{number} = 1; k = 1")
        edited = read_model(perturb.to_antimony(perturb.set_parameter(model, "k", number)))
        return edited.initial

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(round_trip, range(12)))
    assert [(each[f"S{number}"], each["k"]) for number, each in enumerate(found)] == [(1, n) for n in range(12)]


def test_a_live_model_with_conserved_moieties_is_read_in_full():
    model = read_model("R + L -> RL; kon * R * L; RL -> R + L; RL; R = 2; L = 3 * R; RL = 0; kon = 1")
    setting, level = roadrunner.Config.LOADSBMLOPTIONS_CONSERVED_MOIETIES, roadrunner.Logger.getLevel()
    roadrunner.Config.setValue(setting, True)
    try:
        live = roadrunner.RoadRunner(model.sbml)
        live["kon"] = 4
        read = read_model(live)
        assert roadrunner.Config.getValue(setting) and live.conservedMoietyAnalysis
    finally:
        roadrunner.Config.setValue(setting, False)
    assert (read.states, read.rules, read.initial) == (model.states, {}, {**model.initial, "kon": 4})
    assert roadrunner.Logger.getLevel() == level
