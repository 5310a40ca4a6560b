"""The folder in which a save first writes its files, and clearing away one that a killed save has left."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".saving-"
_STAGED = re.compile(r"\d+|before|after|lock")


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """A temporary folder, locked for as long as the save runs. The system lifts the lock of a killed process."""
    from filelock import FileLock

    remove_abandoned(folder)
    with tempfile.TemporaryDirectory(dir=folder, prefix=_PREFIX) as staging, FileLock(Path(staging, "lock")):
        yield Path(staging)


def remove_abandoned(folder: Path) -> None:
    from filelock import FileLock

    for staging in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # still in use, or someone else's
            if not staging.is_symlink() and all(_STAGED.fullmatch(each.name) for each in staging.iterdir()):
                with FileLock(staging / "lock", timeout=0):
                    pass
                shutil.rmtree(staging)
