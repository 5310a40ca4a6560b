"""Which of a problem's values a calibration fits, and how wide their priors are."""

import numpy as np

from ..data.problem import Uncertainty
from ..fitting.local import Fit
from ..fitting.objective import Objective
from ..fitting.parameters import Parameter

WIDE = 30.0  # the sd of a constant's logarithm: it keeps the steps defined, and costs no likelihood to speak of
START_SD = 1.5  # of the logarithm of an initial value that may not be as given


def _is_meant(objective: Objective, name: str) -> bool:
    """An initial value or a 0 is, unless the user said otherwise."""
    role, parameter = objective.constants[name]
    return name not in objective.problem.uncertainty and (role == "initial" or not parameter.centre)


def _vague(objective: Objective, parameter: Parameter) -> Parameter:
    """No factor moves a 0, so that starts at the size of the other constants, or at the pace of the data."""
    others = [abs(each.centre) for role, each in objective.constants.values() if role == "kinetic" and each.centre]
    usual = np.exp(np.log(others).mean()) if others else 1 / (objective.system.horizon or 1.0)
    return parameter._replace(
        centre=parameter.centre or float(np.clip(usual, parameter.lower, parameter.upper)), sd=WIDE
    )


def free_values(objective: Objective) -> list[Parameter]:
    """Those that are always fitted."""
    free = []
    for name, (_, parameter) in objective.constants.items():
        if not _is_meant(objective, name):
            known = objective.problem.uncertainty.get(name, Uncertainty())
            bounded = parameter._replace(lower=known.lower, upper=known.upper)  # even if the given value is outside
            free.append(bounded if known.sd is not None or bounded.additive else _vague(objective, bounded))
    return free


def optional_values(fit: Fit) -> list[Parameter]:
    """Those that stay as given unless the evidence asks for more. This `fit` without them gives their sizes."""
    objective, optional = fit.variant.objective, []
    for name, (role, parameter) in objective.constants.items():
        if not _is_meant(objective, name):
            continue
        if role != "initial":
            optional.append(_vague(objective, parameter))
        elif parameter.centre:
            optional.append(parameter._replace(sd=START_SD))
        else:
            sizes = np.abs(fit.trajectory.evaluate([name])).max(), np.abs(objective.problem.measurements.value).mean()
            optional.append(parameter._replace(sd=float(sizes[0] or sizes[1] or 1.0), additive=True, lower=0.0))
    return optional
