import gc
import gzip
import hashlib
import json
import pickle
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import libsbml
import pytest
import roadrunner
from sbml_tools import DECAY

from sbml_bden import InputError, perturb
from sbml_bden.model.formula import times
from sbml_bden.sbml.antimony import antimony_to_sbml
from sbml_bden.sbml.read import read_model

SBML = antimony_to_sbml(DECAY).replace('id="A"', 'id="A" name="Café µ"')
MODEL = read_model(SBML)
WHOLE = """<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2" comp:required="true"
 xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1"><model id="whole"><comp:listOfSubmodels>
 <comp:submodel comp:id="a" comp:modelRef="part"/></comp:listOfSubmodels></model><comp:listOfExternalModelDefinitions>
 <comp:externalModelDefinition comp:id="part" comp:source="{}"/></comp:listOfExternalModelDefinitions></sbml>"""


def same_dynamics(model):
    return (model.species, model.initial, model.reactions) == (MODEL.species, MODEL.initial, MODEL.reactions)


def archive(path, files, master=None):
    sbml = "http://identifiers.org/combine.specifications/sbml"
    entries = (
        f'<content location="./{name}" format="{sbml}" master="{str(name == master).lower()}"/>' for name in files
    )
    with zipfile.ZipFile(path, "w") as packed:
        for name, text in {**files, "manifest.xml": f"<omexManifest>{''.join(entries)}</omexManifest>"}.items():
            packed.writestr(name, text)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.xml", SBML.encode()),
        ("a=b; c.SBML", SBML.encode()),
        ("windows.xml", b"\xef\xbb\xbf\r\n" + SBML.replace("\n", "\r\n").encode()),
        ("wide.xml", SBML.replace("UTF-8", "UTF-16").encode("utf-16")),
        ("latin.xml", SBML.replace("UTF-8", "ISO-8859-1").encode("latin-1")),
        ("undeclared.xml", SBML.partition("\n")[2].encode()),
        ("packed.xml.gz", gzip.compress(SBML.encode())),
        ("model.txt", f'{DECAY}\r\nA is "Café µ"'.encode()),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    model = read_model(str(tmp_path / name))
    assert same_dynamics(model)
    assert read_model(perturb.write_sbml(perturb.set_parameter(model, "k", 2))).names["A"] == "Café µ"


def test_a_libsbml_document_is_read_and_left_alone():
    document = libsbml.readSBMLFromString(SBML)
    before = libsbml.writeSBMLToString(document)
    perturb.write_sbml(perturb.remove_reaction(document, "J"))
    assert same_dynamics(read_model(document))
    assert same_dynamics(read_model(document.getModel()))
    assert libsbml.writeSBMLToString(document) == before


def test_a_model_outlives_its_source_and_pickles():
    """What libsbml and roadrunner hand out is freed with its owner, and does not pickle."""
    models = [read_model(source(SBML)) for source in (libsbml.readSBMLFromString, roadrunner.RoadRunner)]
    gc.collect()
    for model in pickle.loads(pickle.dumps(models)):
        assert same_dynamics(model)
        assert read_model(perturb.write_sbml(perturb.set_parameter(model, "k", 2))).initial["k"] == 2


def test_a_file_wins_over_a_bundled_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "x4" in read_model("JAKSTAT").species
    (tmp_path / "jakstat").write_text(DECAY)
    assert same_dynamics(read_model("jakstat"))


def test_bad_sources_get_a_message(tmp_path):
    for name, content in {
        "empty.xml": b"",
        "image.png": bytes(range(256)),
        "cut.gz": gzip.compress(b"x" * 99)[:15],
    }.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=name):
            read_model(tmp_path / name)
    for source, message in ((tmp_path, "no model file"), ("jackstat", "bundled model jakstat"), (3, "not int")):
        with pytest.raises(InputError, match=message):
            read_model(source)


def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr("sbml_bden.sbml.files.MAX_BYTES", 1000)
    (tmp_path / "big.xml.gz").write_bytes(gzip.compress(SBML.encode()))
    for path in (tmp_path / "big.xml.gz", archive(tmp_path / "big.omex", {"a.xml": SBML})):
        with pytest.raises(InputError, match="larger than"):
            read_model(path)


def test_archives(tmp_path):
    files = {"whole.xml": WHOLE.format("parts/a.xml"), "parts/a.xml": SBML}
    assert read_model(archive(tmp_path / "a.omex", files, "whole.xml")).states == ("a__A", "a__B")
    assert same_dynamics(read_model(archive(tmp_path / "b.omex", {"only.xml": SBML})))
    with pytest.raises(InputError, match="several models .*whole.xml"):
        read_model(archive(tmp_path / "c.omex", files))


def test_submodels_and_imports_beside_the_file(tmp_path):
    (tmp_path / "whole.xml").write_text(WHOLE.format("part.xml"))
    with pytest.raises(InputError, match="part.xml"):
        read_model(tmp_path / "whole.xml")
    (tmp_path / "part.xml").write_text(SBML, encoding="utf-8")
    assert read_model(tmp_path / "whole.xml").states == ("a__A", "a__B")
    (tmp_path / "part.ant").write_text(f"model part()\n{DECAY}\nend")
    (tmp_path / "whole.ant").write_text('import "part.ant"\nmodel whole()\n a: part()\nend')
    assert read_model(tmp_path / "whole.ant").states == ("a_A", "a_B")


LIVE = """compartment c = 2; species A in c, $G in c; A -> B; k * A * G; at time > 2: q = 1
A = 10; B = 2 * d; d = 3; G = 1; k = 0.1; k2 = 2 * k; q = 0"""


@pytest.mark.parametrize(
    ("settings", "afterwards", "changed"),
    [
        ({"k": 0.5}, ["simulate"], {"k": 0.5}),
        ({"k": 0.5}, ["simulate", "reset"], {"k": 0.5}),
        ({"[A]": 4.0, "k2": 7.0}, [], {"A": 4.0, "k2": 7.0}),
        ({"init([A])": 3.0, "[G]": 4.0}, ["simulate"], {"A": 3.0, "G": 4.0}),
        ({"d": 5.0}, ["reset"], {"d": 5.0}),
        ({}, ["simulate"], {}),
    ],
)
def test_a_live_model_brings_the_users_changes_and_stays_untouched(settings, afterwards, changed):
    original = read_model(LIVE)
    live = roadrunner.RoadRunner(original.sbml)
    for key, value in settings.items():
        live[key] = value
    for action in afterwards:
        getattr(live, action)()
    before = live.getCurrentSBML(), live.model.getTime()
    model = read_model(live)
    assert model.initial == {**original.initial, **changed}
    assert model.initial["B"] == times(2.0, "d")
    assert model.changes == ()
    assert (live.getCurrentSBML(), live.model.getTime()) == before


ID = "BIOMD0000009999"


@pytest.fixture
def service(tmp_path, monkeypatch):
    """A local stand-in for BioModels, with the habits of the real one."""
    listing = {"files": {"main": [{"name": "my model.xml", "sha256sum": hashlib.sha256(SBML.encode()).hexdigest()}]}}
    pages = {f"/{ID}?format=json": json.dumps(listing), f"/model/download/{ID}?filename=my%20model.xml": SBML}
    state = SimpleNamespace(pages=pages, requests=[], answering=threading.Event(), cache=tmp_path / "cache")
    state.answering.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if not state.answering.is_set():
                state.answering.wait(5)
                return
            if self.path.startswith("/old/"):
                self.send_response(301)
                self.send_header("Location", self.path.removeprefix("/old"))
            else:
                self.send_response(
                    403 if "python" in self.headers["User-Agent"] else 200 if self.path in pages else 404
                )
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

        def log_message(self, *_):
            pass

    state.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    state.address = f"http://127.0.0.1:{state.server.server_port}"
    threading.Thread(target=state.server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("SBML_BDEN_BIOMODELS_URL", f"{state.address}/old/")
    monkeypatch.setenv("SBML_BDEN_CACHE", str(state.cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield state
    state.answering.set()
    state.server.shutdown()
    state.server.server_close()


def test_a_biomodels_id_is_downloaded_once(service):
    assert read_model(ID) == MODEL
    service.requests.clear()
    assert read_model(ID.lower()) == MODEL
    assert service.requests == []


@pytest.mark.parametrize(("page", "message"), [(0, "did not answer with the files"), (1, "checksum")])
def test_a_web_page_in_place_of_an_answer_is_not_kept(service, page, message):
    service.pages[list(service.pages)[page]] = "<html>Down for maintenance</html>"
    with pytest.raises(InputError, match=message):
        read_model(ID)
    assert not list(service.cache.glob("*"))


def test_an_unknown_id_and_a_silent_service(service, monkeypatch):
    with pytest.raises(InputError, match="no model BIOMD0000009998"):
        read_model("BIOMD0000009998")
    monkeypatch.setenv("SBML_BDEN_TIMEOUT", "0.1")
    service.answering.clear()
    with pytest.raises(InputError, match="offline"):
        read_model(ID)


def test_a_submodel_at_a_web_address_is_not_fetched(service):
    with pytest.raises(InputError, match="not fetched"):
        read_model(WHOLE.format(f"{service.address}/part.xml"))
    assert service.requests == []


def test_a_cache_that_cannot_be_written_names_the_setting(service):
    service.cache.write_text("a file in the way")
    with pytest.raises(InputError, match="Set SBML_BDEN_CACHE"):
        read_model(ID)
