import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def chain():
    """A -> B -> nothing at the rates 0.8 and 0.3, from its closed form, with noise of sd 0.1."""
    time = np.linspace(0.5, 8, 12)
    courses = {"A": 10 * np.exp(-0.8 * time), "B": 16 * (np.exp(-0.3 * time) - np.exp(-0.8 * time))}
    table = pd.DataFrame({"time": time, **courses}).melt("time", var_name="observable").assign(sd=0.1)
    return table.assign(value=table["value"] + np.random.default_rng(0).normal(0, 0.1, len(table)))


@pytest.fixture(scope="session")
def rivals():
    right = "A = 10; B = 0; k1 = 2; k2 = 0.1; J1: A -> B; k1 * A; J2: B -> ; k2 * B"
    return {
        "stable": "A = 10; B = 0; k1 = 2; J1: A -> B; k1 * A",
        "right": right,
        "reversible": f"{right}; k3 = 0.1; J3: B -> A; k3 * B",
        "steady loss": right.replace("k2 * B", "k2"),
        "wrong loss": right.replace("k2 * B", "k2 * A"),
    }


@pytest.fixture
def folder(tmp_path, monkeypatch, chain, rivals):
    """The working folder, with the rivals and the data as files."""
    monkeypatch.chdir(tmp_path)
    chain.to_csv("data.csv", index=False)
    for name, text in rivals.items():
        (tmp_path / f"{name}.ant").write_text(text)
    return tmp_path
