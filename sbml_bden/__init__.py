"""Find and repair what is missing or wrong in an SBML model, from time courses that it does not fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from . import biomodels, perturb  # type: ignore[attr-defined]  # biomodels lies outside this folder
    from .data import load_problem
    from .data.problem import Uncertainty
    from .diagnosis import diagnose
    from .estimation.comparison import compare
    from .estimation.result import FitResult, fit
    from .network import draft_model, infer_network
    from .perturb import simulate_measurements
    from .report import plots
    from .result import Result, load_result
    from .sbml.read import read_model

__all__ = [
    "FitResult",
    "InputError",
    "Result",
    "Uncertainty",
    "biomodels",
    "compare",
    "diagnose",
    "draft_model",
    "fit",
    "infer_network",
    "load_problem",
    "load_result",
    "perturb",
    "plots",
    "read_model",
    "simulate_measurements",
]

# Each name is imported on first use, so that the command starts without the scientific libraries.
_MODULES = {"biomodels": ".biomodels", "perturb": ".perturb", "plots": ".report.plots"}
_HOMES = {
    "FitResult": ".estimation.result",
    "Result": ".result",
    "Uncertainty": ".data.problem",
    "compare": ".estimation.comparison",
    "diagnose": ".diagnosis",
    "draft_model": ".network",
    "fit": ".estimation.result",
    "infer_network": ".network",
    "load_problem": ".data",
    "load_result": ".result",
    "read_model": ".sbml.read",
    "simulate_measurements": ".perturb",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name], __name__)
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
