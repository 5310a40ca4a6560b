import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def chain():
    """Makes series in which A activates B after one step, B represses C after `lag` steps, and D and E stand alone."""

    def make(points=150, lag=1, seed=0):
        values = np.random.default_rng(seed).standard_normal((points + 20, 5))
        for time in range(lag, len(values)):
            values[time] += 0.4 * values[time - 1]
            values[time, 1] += 0.8 * values[time - 1, 0]
            values[time, 2] -= 0.8 * values[time - lag, 1]
        return pd.DataFrame(values[20:], columns=list("ABCDE"))

    return make
