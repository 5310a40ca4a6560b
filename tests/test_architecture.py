"""Imports go one way, as docs/architecture.md says, and pyproject.toml lists what the source needs."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FOLDERS = ("tidytable", "granger", "sbml_bden", "biomodels")
FILES = [path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("[!.]*.*")]
SOURCES = [path for path in FILES if path.suffix == ".py"]

# Each part may import only from the lines above its own.
LAYERS = [
    "tidytable",
    "granger",
    "errors",
    "model input_files options progress",
    "sbml",
    "biomodels data",
    "inference findings",
    "simulation",
    "fitting measuring",
    "hidden",
    "hypotheses calibration",
    "search",
    "conclusion",
    "published design network",
    "report",
    "result perturb estimation",
    "diagnosis",
    "batch",
    "commands",
    "cli",
    "__init__ __main__",
]


def name_of(path):
    return ("sbml_bden",) * (path.parts[0] == "biomodels") + path.with_suffix("").parts


def part_of(name):
    return name[1] if name[0] == "sbml_bden" else name[0]


def imported_by(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = (*name_of(path)[: -node.level], *filter(None, (node.module or "").split(".")))
            yield from ((*base, alias.name) for alias in node.names)


IMPORTS = {(path, name) for path in SOURCES for name in imported_by(path)}


def users(library):
    return {"/".join(name_of(path)[1:]) for path, name in IMPORTS if name[0] == library}


def test_imports_go_one_way():
    level = {part: place for place, line in enumerate(LAYERS) for part in line.split()}
    edges = {(part_of(name_of(path)), part_of(name)) for path, name in IMPORTS if name[0] in FOLDERS}
    upward = {(user, used) for user, used in edges if user != used and level[used] >= level[user]}
    assert upward == {("sbml", "biomodels")}  # the reader finds a bundled model's file by its name


def test_no_files_import_each_other_in_a_circle():
    modules, needs = {name_of(path) for path in SOURCES}, {}
    for path, name in IMPORTS:
        if used := next((name[:length] for length in range(len(name), 0, -1) if name[:length] in modules), None):
            needs.setdefault(name_of(path), set()).add(used)
    order = list(TopologicalSorter(needs).static_order())
    assert order.index(("sbml_bden", "simulation", "dynamics")) < order.index(("sbml_bden", "simulation", "system"))


def test_each_modelling_library_has_one_home():
    assert {user.split("/")[0] for user in users("libsbml") | users("antimony")} == {"sbml"}
    # The reader loads a live model afresh to see what the user has changed, and simulates nothing.
    assert {user for user in users("roadrunner") if not user.startswith("simulation/")} == {
        "sbml/live",
        "sbml/loading",
        "sbml/silence",
    }


def test_what_is_imported_is_declared_and_the_reverse():
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    extras = PROJECT["project"]["optional-dependencies"]
    listed = [PROJECT["project"]["dependencies"], *(each for extra, each in extras.items() if extra != "test")]
    declared = {plain(requirement) for each in listed for requirement in each}
    libraries = {name[0] for _, name in IMPORTS} - {*sys.stdlib_module_names, *FOLDERS}
    installed = packages_distributions() | {"distributed": ["dask"]}
    imported = {plain(installed.get(library, [library])[0]) for library in libraries}
    assert imported == declared - {"h5py", "six"}  # these two are for h5netcdf and tellurium


def test_a_wheel_gets_every_package_and_data_file():
    settings = PROJECT["tool"]["setuptools"]
    assert {".".join(name_of(path)[:-1]) for path in SOURCES} == set(settings["packages"])
    data = [path for path in FILES if path.suffix != ".py" and "__pycache__" not in path.parts]
    assert [path for path in data if not any(map(path.match, settings["package-data"]["*"]))] == []
