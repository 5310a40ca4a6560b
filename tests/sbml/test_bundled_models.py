import numpy as np
import pandas as pd
import pytest
from sbml_tools import run
from scipy.integrate import solve_ivp

from sbml_bden import InputError, biomodels, load_problem
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import predict, simulate

CURATED = {"gprotein": "072", "uvb": "545", "epor": "271", "repressilator": "012"}


def dream6(x, _):
    m, (p1, p2, _, p4, p5, p6) = x[:6], x[6:]
    made = [
        3,
        8 * p1**2 / (1 + p1**2) / (1 + p6),
        6 * p1**2 / (0.01 + p1**2) / (1 + (p2 / 10) ** 4),
        8 * p1**4 / (1 + p1**4) / (1 + 25 * p5**2),
        *[3 / (1 + 100 * p4**2)] * 2,
    ]
    return np.concatenate([made - m, [3.92, 5, 5, 1, 5, 5] * m - 0.8 * x[6:]])


EQUATIONS = {
    "bifan": lambda x, u: [u, u, x[0] + x[1], x[0] + x[1]] - x,
    "diamond": lambda x, u: [u, x[0], x[0], x[1] + x[2]] - x,
    "feedforward": lambda x, u: [u, x[0], x[0] + x[1]] - x,
    "cascade": lambda x, u: [u, x[0] / (1 + x[3]), x[1], x[2]] - x,
    "dream6": dream6,
}


@pytest.mark.parametrize("name", biomodels.names())
def test_every_observable_moves_within_the_horizon(name):
    entry = biomodels.load(name)
    assert (simulate(entry.model, np.linspace(0, entry.horizon, 6), entry.observables).std() > 0).all()
    assert read_model(name) == entry.model


@pytest.mark.parametrize("name", CURATED)
def test_ours_follow_the_curated_files(shared, name):
    entry, path = biomodels.load(name), shared / f"data/biomodels/BIOMD0000000{CURATED[name]}.xml"
    times = entry.horizon * np.array([0.01, 0.1, 0.3, 0.6, 1])
    keys = *entry.model.states, *entry.observables
    assert run(entry.model.sbml, times, *keys) == pytest.approx(run(str(path), times, *keys), rel=1e-5)


@pytest.mark.parametrize("name", EQUATIONS)
def test_ours_follow_their_equations(name):
    entry = biomodels.load(name)
    start = [0.0] * 6 + [1.0] * 6 if name == "dream6" else np.zeros(len(entry.model.states))
    solved = solve_ivp(lambda t, x: EQUATIONS[name](x, t / (1 + t)), (0, entry.horizon), start, rtol=1e-9, atol=1e-12)
    assert run(entry.model.sbml, [entry.horizon], *entry.model.states)[0] == pytest.approx(solved.y[:, -1], rel=1e-5)


def test_pinene_has_the_published_sum_of_squares(shared):
    measured = pd.read_csv(shared / "data/measured/pinene.csv", index_col="time")
    residuals = simulate(read_model("pinene"), measured.index) - measured
    assert (residuals.to_numpy() ** 2).sum() == pytest.approx(19.88, abs=0.02)


def test_jakstat_misses_its_measurements_without_the_export(shared):
    folder = shared / "data/measured"
    problem = load_problem("jakstat", folder / "jakstat.csv", inputs=folder / "jakstat_input.csv")
    assert (predict(problem)["residual"] ** 2).sum() == pytest.approx(4041, rel=0.01)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="gprotein, uvb"):
        biomodels.load("../pyproject")
