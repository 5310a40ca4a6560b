"""Writing an output folder without losing anything: not an input, not a user's file, not an earlier result."""

import hashlib
import itertools
import json
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..input_files import input_files
from .staging import staging_in

LEDGER = ".sbml-bden.json"  # name: the checksums that mark a file as ours (two while it is being replaced)
_SAVING = threading.RLock()  # or two threads that save in one folder would mix their results


def save_result(
    where: str | os.PathLike[str],
    files: Mapping[str, bytes],
    sources: Iterable[Path] | None,
    checksums: Iterable[str],
    ledger_name: str = LEDGER,
) -> Path:
    """Spares a result's inputs: by their paths, the `sources`, or by their `checksums` where those are not known."""
    folder = Path(where).expanduser()
    inputs = like_inputs(folder, checksums, files) if sources is None else input_files(sources)
    write_folder(folder, files, inputs, ledger_name)
    return folder


def write_folder(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path], ledger_name: str = LEDGER) -> None:
    """Put `files` in the place of those that were last written here under the same ledger.

    All are first written aside, and then renamed into place. A file in the way that we did not write, or that was
    changed since, is kept under another name. One of `inputs` in the way is an error.
    """
    with _SAVING:
        _replace_files(folder, files, inputs, ledger_name)


def _replace_files(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path], ledger_name: str) -> None:
    protected = refuse_inputs(folder, files, inputs)
    for name in files:
        if not (folder / name).parent.resolve().is_relative_to(folder.resolve()) or (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: it is a folder, or lies outside {folder}.")
    ledger = _ledger(folder / ledger_name)
    present = {name: checksum((folder / name).read_bytes()) for name in [*ledger, *files] if (folder / name).is_file()}
    ours = {name: [digest] for name, digest in present.items() if digest in ledger.get(name, ())}
    new = {name: [checksum(content)] for name, content in files.items()}
    folder.mkdir(parents=True, exist_ok=True)
    with staging_in(folder) as staging:
        staged = {name: _stage(staging / str(i), content) for i, (name, content) in enumerate(files.items())}
        both = {name: ours.get(name, []) + new.get(name, []) for name in ledger | new}
        before = _stage(staging / "before", json.dumps({"complete": False, "files": both}).encode())
        after = _stage(staging / "after", json.dumps({"complete": True, "files": new}, indent=1).encode())
        os.replace(before, folder / ledger_name)
        for name, source in staged.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name in present and present[name] not in both[name]:
                _keep(folder / name)
            os.replace(source, folder / name)
        for name in ours.keys() - new.keys():
            if _identity(folder / name) not in protected:
                (folder / name).unlink()
        for parent in {(folder / name).parent for name in ledger} - {folder}:
            with suppress(OSError):  # it is not empty
                parent.rmdir()
        os.replace(after, folder / ledger_name)


def refuse_inputs(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> set[tuple[int, int]]:
    """Stop if writing `names` would replace an input, by whatever path or link. Returns the inputs' identities."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder to save in.")
    protected = {_identity(path) for path in inputs if os.path.isfile(path)}
    for path in (folder / name for name in names):
        if path.is_file() and _identity(path) in protected:
            raise InputError(f"Saving in {folder} would overwrite the input {path}. Choose another folder.")
    return protected


def like_inputs(folder: Path, checksums: Iterable[str], files: Mapping[str, bytes]) -> list[Path]:
    """For a result that does not know its inputs' paths: the files with an input's content that saving would lose.

    What the earlier result here merely copied from its own inputs, such as a model with nothing wrong, does not count.
    """
    known = set(checksums)
    with suppress(FileNotFoundError, NotADirectoryError, KeyError, ValueError):
        known -= set(json.loads((folder / "result.json").read_bytes())["checksums"].values())
    names = [name for name in [*files, *_ledger(folder / LEDGER)] if (folder / name).is_file()]
    contents = ((name, (folder / name).read_bytes()) for name in names)
    return [folder / name for name, content in contents if content != files.get(name) and checksum(content) in known]


def is_whole(folder: Path, unchanged: Iterable[str]) -> bool:
    """Whether the last writing here ended, all its files still exist, and those named are as written."""
    ledger = _ledger(folder / LEDGER)
    return (
        bool(ledger)
        and json.loads((folder / LEDGER).read_bytes())["complete"]
        and all((folder / name).is_file() for name in ledger)
        and all(name in ledger and checksum((folder / name).read_bytes()) in ledger[name] for name in unchanged)
    )


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _ledger(path: Path) -> dict[str, list[str]]:
    folder = path.parent
    try:
        files = json.loads(path.read_bytes())["files"]
    except (FileNotFoundError, NotADirectoryError, KeyError, ValueError):
        return {}
    return {name: sums for name, sums in files.items() if (folder / name).resolve().is_relative_to(folder.resolve())}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _stage(path: Path, content: bytes) -> Path:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return path


def _keep(path: Path) -> None:
    names = (path.with_name(f"{path.stem}.kept-{count}{path.suffix}") for count in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    warnings.warn(f"{path} was not as sbml-bden had written it, so it is kept as {kept.name}.", stacklevel=2)
