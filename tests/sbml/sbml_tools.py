"""Small SBML files, and roadrunner on a file itself as the independent reference."""

import libsbml
import numpy as np
import roadrunner

from sbml_bden.sbml.antimony import antimony_to_sbml
from sbml_bden.sbml.read import read_model

DECAY = "J: A -> B; k * A; A = 10; B = 0; k = 0.5"


def run(sbml, times, *keys, absolute=1e-14):
    """(times, keys), or (times,) for one key."""
    runner = roadrunner.RoadRunner(sbml)
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, absolute
    values = np.array(runner.simulate(times=[0, *times], selections=list(keys)))[1:]
    return values[:, 0] if len(keys) == 1 else values


def run_states(sbml, model, times):
    is_concentration = {name for name, species in model.species.items() if not species.is_amount}
    return run(sbml, times, *(f"[{name}]" if name in is_concentration else name for name in model.states))


def at_level(antimony, level, version):
    document = libsbml.readSBMLFromString(antimony_to_sbml(antimony))
    assert document.setLevelAndVersion(level, version, False)
    return libsbml.writeSBMLToString(document)


def altered(antimony, change, level=(3, 2)):
    """SBML with what Antimony cannot say: `change` gets the libsbml model."""
    document = libsbml.readSBMLFromString(at_level(antimony, *level))
    change(document.getModel())
    return libsbml.writeSBMLToString(document)


def with_local_parameters():
    """Two reactions with a `k` each, beside a global `k` and a global `J1_k`."""

    def change(model):
        for reaction, value in (("J1", 0.1), ("J2", 0.2)):
            parameter = model.getReaction(reaction).getKineticLaw().createLocalParameter()
            parameter.setId("k")
            parameter.setValue(value)

    text = "J1: A -> ; k * A; J2: B -> ; k * B; J3: C -> ; (k + J1_k) * C; A = 1; B = 1; C = 1; k = 0.3; J1_k = 0.4"
    return read_model(altered(text, change))
