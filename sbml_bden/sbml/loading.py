"""SBML loaded by roadrunner in our way, whatever the user has set in `roadrunner.Config`."""

from typing import Any

from .silence import silence


def loaded(sbml: str) -> Any:
    from roadrunner import LoadSBMLOptions, RoadRunner

    options = LoadSBMLOptions()
    options.loadFlags = 0
    options.modelGeneratorOpt = options.LLJIT | options.NONE  # the compiler, and how much it optimises
    options.modelGeneratorOpt |= options.MUTABLE_INITIAL_CONDITIONS | options.LLVM_SYMBOL_CACHE
    options.recompile = True  # or roadrunner keeps every model that it has ever compiled
    with silence:
        return RoadRunner(sbml, options)
