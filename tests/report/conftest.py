import numpy as np
import pandas as pd
import pytest

import sbml_bden

# A -> B -> C, where the data come from a cell that also degrades C.
CHAIN = """
model chain
  first: A -> B; k1 * A
  second: B -> C; k2 * B
  A = 10; B = 0; C = 0; k1 = 1; k2 = 0.5
  C is "<b>product</b> & $co$"
end
"""
MARKUP = '=1+1 <script>alert(1)</script> $x^$ "/'


def chain_data(start, seed):
    time = np.linspace(0.5, 10, 12)
    rates = np.array([[-1, 0, 0], [1, -0.5, 0], [0, 0.5, -0.2]])
    values, vectors = np.linalg.eig(rates)
    courses = (vectors * np.linalg.solve(vectors, [start, 0, 0])) @ np.exp(np.outer(values, time))
    courses += np.random.default_rng(seed).normal(0, 0.1, courses.shape)
    table = pd.DataFrame(courses.T, columns=list("ABC")).assign(time=time)
    return table.melt("time", var_name="observable").assign(sd=0.1)


@pytest.fixture(scope="session")
def chain():
    """Two conditions, one with a name that is markup to a browser, matplotlib and a spreadsheet."""
    data = pd.concat([chain_data(10, 0).assign(condition="control"), chain_data(5, 1).assign(condition=MARKUP)])
    conditions = pd.DataFrame({"condition": ["control", MARKUP], "A": [10, 5]})
    return sbml_bden.diagnose(CHAIN, data, conditions=conditions, seed=0)


@pytest.fixture(scope="session")
def saved(chain, tmp_path_factory):
    return chain.save(tmp_path_factory.mktemp("saved"))
