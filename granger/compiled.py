"""Numba's compiler, with its cache in the user's cache folder. `sbml_bden` uses it too.

Numba would put the cache beside the source. There it outlives an uninstall and shadows the next editable install.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs

_SETTING = threading.Lock()


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit(cache=True, **options)`. Where no cache can be written, each process compiles anew."""

    def decorate(function: Callable[..., Any]) -> Any:
        settings: Any = numba.config
        with _SETTING:
            users = settings.CACHE_DIR
            folder = Path(users or platformdirs.user_cache_path("sbml-bden") / "compiled")
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
            settings.CACHE_DIR = str(folder)  # numba reads it only while it decorates
            try:
                return numba.njit(cache=os.access(folder, os.W_OK), **options)(function)
            finally:
                settings.CACHE_DIR = users

    return decorate
