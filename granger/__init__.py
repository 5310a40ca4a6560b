"""Gene networks from time series, by Granger causality. Start with `infer`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .methods import METHODS

if TYPE_CHECKING:
    from .estimators import (
        BayesianGranger,
        GraphicalLassoGranger,
        GroupLassoGranger,
        OptimalLassoGranger,
        TruncatingLassoGranger,
    )
    from .inference import infer
    from .metrics import evaluate
    from .network import Network
    from .reading import as_series

__all__ = [
    "METHODS",
    "BayesianGranger",
    "GraphicalLassoGranger",
    "GroupLassoGranger",
    "Network",
    "OptimalLassoGranger",
    "TruncatingLassoGranger",
    "as_series",
    "evaluate",
    "infer",
]

# Each name is imported on first use: scikit-learn alone takes seconds.
_HOMES = {"Network": ".network", "as_series": ".reading", "evaluate": ".metrics", "infer": ".inference"}


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, ".estimators"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
