"""The band of a hidden input leaves room for every shape that the data allow."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

from sbml_bden import diagnose


def test_a_band_covers_both_a_pulse_and_a_step_where_the_data_end_too_soon_to_tell():
    def pulse(time):
        return 2 * np.exp(-0.5 * ((time - 8) / 1.5) ** 2)

    times = np.array([0, 2, 4, 5, 6, 7, 8, 10.0])
    clean = solve_ivp(lambda t, x: 1 - x + pulse(t), (0, 10), [1.0], t_eval=times, rtol=1e-9).y[0]
    table = pd.DataFrame({"time": times, "observable": "X", "value": clean, "sd": np.where(times < 10, 0.1, 1.0)})
    result = diagnose("-> X; 1; X -> ; X; X = 1", table)
    band = result.hidden_inputs
    assert band["lower"].iloc[-1] < pulse(10) and band["upper"].iloc[-1] > pulse(8)
