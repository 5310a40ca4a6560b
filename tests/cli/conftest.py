import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A model of A -> B, data that it fits, and data from a cell that also degrades B."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "model.ant").write_text("model conversion\n convert: A -> B; k * A\n A = 10; B = 0; k = 1\nend\n")
    time = np.linspace(0.5, 6, 10)
    for name, decay in (("fits", 0.0), ("decays", 0.3)):
        courses = {"A": 10 * np.exp(-time), "B": 10 * (np.exp(-decay * time) - np.exp(-time)) / (1 - decay)}
        table = pd.DataFrame({"time": time, **courses}).melt("time", var_name="observable").assign(sd=0.1)
        table["value"] += np.random.default_rng(0).normal(0, 0.1, len(table))
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder
