"""Antimony text to SBML and back."""

import re
from itertools import accumulate
from pathlib import Path
from textwrap import shorten

from ..errors import InputError
from .math import MAX_DEPTH

MAX_OPERATORS = 1_000


def antimony_to_sbml(text: str, folder: Path | None = None) -> str:
    """Submodels come out flattened. `folder` is where the text's imports lie."""
    import antimony

    code = re.sub(r'(?s)```.*?```|"[^"\n]*"|/\*.*?\*/|(//|#)[^\n]*', "", text)
    depth = max(accumulate(1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", code)), default=0)
    operators = max(len(re.findall(r"[-+*/^&|!%]", part)) for part in re.split(r"[;,\n]", code.replace("...\n", "")))
    if depth > MAX_DEPTH or operators > MAX_OPERATORS:  # the library would overflow its stack
        raise InputError(f"A formula is nested more than {MAX_DEPTH} deep or has over {MAX_OPERATORS:,} operators.")
    if foreign := re.search(r"[^\0-\x7f]", code):  # the library's own message about it cannot be decoded
        raise InputError(
            f"This is neither SBML nor valid Antimony, which allows '{foreign[0]}' only in quotes or comments."
        )
    antimony.clearPreviousLoads()
    antimony.clearDirectories()
    if folder:
        antimony.addDirectory(str(folder))
    if antimony.loadAntimonyString(text + "\n") < 0:
        raise InputError(f"This is neither SBML nor valid Antimony. {shorten(antimony.getLastError(), 600)}")
    return str(antimony.getSBMLString(antimony.getMainModuleName()))


def sbml_to_antimony(sbml: str) -> str:
    import antimony

    antimony.clearPreviousLoads()
    if antimony.loadSBMLString(sbml) < 0:
        raise InputError(f"Antimony cannot express this model; use its SBML. {antimony.getLastError()}")
    return str(antimony.getAntimonyString(antimony.getMainModuleName()))
