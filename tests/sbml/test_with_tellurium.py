"""In processes of their own, as importing tellurium changes what libsbml hands back."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not find_spec("tellurium"), reason="needs the tellurium extra")

EXAMPLE = Path(__file__).parents[2] / "examples" / "tellurium_repair.py"
SCRIPT = """
import {first}, {second}
import json, runpy
from sbml_tools import with_local_parameters
from test_sbml_writing import RICH
from sbml_bden import perturb

example = runpy.run_path({example!r})
edited = perturb.add_regulator(perturb.add_reaction(RICH, "B -> z", "mm(k, B, K) * log10(A)"), "J1", "G", -1)
edited = perturb.scale_reaction(perturb.write_sbml(perturb.remove_reaction(edited, "J3")), "J2", 2)
files = [perturb.write_sbml(each) for each in (edited, perturb.add_reaction(with_local_parameters(), "C ->", "J2_k"))]
print(json.dumps([example["result"].to_dict()["explanations"], example["result"].corrected_sbml(), *files]))
"""


@pytest.fixture(scope="module")
def outputs():
    scripts = (
        SCRIPT.format(first=first, second=second, example=str(EXAMPLE))
        for first, second in (("libsbml", "tellurium"), ("tellurium", "libsbml"))
    )
    options = {"cwd": Path(__file__).parent, "text": True, "timeout": 600}
    return [subprocess.check_output([sys.executable, "-c", script], **options) for script in scripts]


def test_the_example_repairs_a_live_model(outputs):
    best = json.loads(outputs[0].splitlines()[-1])[0][0]
    assert (best["verdict"], best["targets"]) == ("missing", {"Ra": -1, "R": 1})
    before, after = re.search(r"end: (\S+) in the model, (\S+) once", outputs[0]).groups()
    assert (float(before), float(after)) == pytest.approx((10, 10 * 0.5 / 0.9), rel=0.03)


def test_both_import_orders_give_the_same_results(outputs):
    assert outputs[0].splitlines()[-1] == outputs[1].splitlines()[-1]
