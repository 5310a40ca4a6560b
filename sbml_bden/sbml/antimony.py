"""Antimony text to SBML and back, in a process of its own.

The library keeps its modules and settings in one store for the whole process. Two threads in it crash, and no model of
ours can be loaded or dropped without changing the user's.
"""

import os
import re
import subprocess
import sys
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from textwrap import shorten

from ..errors import InputError
from . import antimony_process
from .math import MAX_DEPTH

MAX_OPERATORS = 1_000


def antimony_to_sbml(text: str, folder: Path | None = None) -> str:
    """Submodels come out flattened. `folder` is where the text's imports lie."""
    code = re.sub(r'(?s)```.*?```|"[^"\n]*"|/\*.*?\*/|(//|#)[^\n]*', "", text)
    depth = max(accumulate(1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", code)), default=0)
    operators = max(len(re.findall(r"[-+*/^&|!%]", part)) for part in re.split(r"[;,\n]", code.replace("...\n", "")))
    if depth > MAX_DEPTH or operators > MAX_OPERATORS:  # the library would overflow its stack
        raise InputError(f"A formula is nested more than {MAX_DEPTH} deep or has over {MAX_OPERATORS:,} operators.")
    if foreign := re.search(r"[^\0-\x7f]", code):  # the library's own message about it cannot be decoded
        raise InputError(
            f"This is neither SBML nor valid Antimony, which allows '{foreign[0]}' only in quotes or comments."
        )
    convert = _convert if "import" in code else _remembered  # an imported file may have changed
    return convert("to-sbml", text + "\n", "This is neither SBML nor valid Antimony.", folder)


def sbml_to_antimony(sbml: str) -> str:
    return _convert("to-antimony", sbml, "Antimony cannot express this model; use its SBML.")


def _convert(direction: str, text: str, refusal: str, folder: Path | None = None) -> str:
    command = [sys.executable, "-P", antimony_process.__file__, direction, str(folder or os.curdir)]
    process = subprocess.run(command, input=text.encode(), capture_output=True)
    if process.returncode == antimony_process.REFUSED:
        raise InputError(f"{refusal} {shorten(process.stdout.decode(), 600)}")
    if process.returncode:
        last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"The Antimony library failed on this model ({last_line or 'it crashed'}).")
    return process.stdout.decode()


_remembered = lru_cache(maxsize=32)(_convert)  # starting a process takes longer than reading a model
