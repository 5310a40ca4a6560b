"""Diagnose a live tellurium model, and carry on with the corrected one. Needs the `tellurium` extra."""

import numpy as np
import tellurium as te

import sbml_bden
from sbml_bden import perturb

model = te.loada("""
    activation:  R => Ra;  k_on * R
    synthesis:   => P;     k_syn * Ra
    decay:       P => ;    k_deg * P
    R = 10; Ra = 0; P = 0
    k_on = 0.1; k_syn = 0.8; k_deg = 0.3
""")
model.k_on = 0.5  # changes to the live model count

# Stand-in measurements, from a cell in which the active receptor is also switched off.
cell = perturb.add_reaction(model, "Ra -> R", "k_off * Ra", {"k_off": 0.4})
data = sbml_bden.simulate_measurements(cell, np.linspace(0, 15, 11), noise=0.03, seed=1)

result = sbml_bden.diagnose(model, data, seed=0)
print(result)
print(result.corrected_antimony())

corrected = result.corrected_tellurium()
before, after = (each.simulate(0, 15, 31)["[Ra]"][-1] for each in (model, corrected))
print(f"Active receptor at the end: {before:.2f} in the model, {after:.2f} once corrected")
