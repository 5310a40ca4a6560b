"""The keywords of `diagnose` and `fit` as text: one spelling for the command line and for a table of jobs."""

import argparse
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from .errors import InputError

REJECTED = 3  # the exit code of --check; 1 is an error, and 2 is argparse's


class Option(NamedTuple):
    parse: Callable[[str], Any]
    metavar: str
    help: str


def _items(text: str) -> list[str]:
    """Formulas hold commas and semicolons, so a lone bar separates them."""
    return [item.strip() for item in re.split(r"(?<!\|)\|(?!\|)|\n", text) if item.strip()]


def _names(text: str) -> list[str]:
    return [name.strip() for name in re.split(r"[,;|\n]", text) if name.strip()]


def _one(text: str) -> str:
    if len(items := _items(text)) != 1:
        raise ValueError("give one value")
    return items[0]


def _file(text: str) -> Path:
    return Path(_one(text)).expanduser()


def _whole(text: str) -> int:
    if not re.fullmatch(r"\d+(\.0*)?", text):
        raise ValueError("give one whole number, 0 or more")
    return int(text.partition(".")[0])


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise ValueError("give a number of seconds")
    return float(text)


def _file_or_pairs(text: str) -> Path | dict[str, str]:
    if "=" not in text or Path(text).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
        return _file(text)
    pairs = [item.partition("=") for item in _items(text)]
    found = {name.strip(): value.strip() for name, _, value in pairs}
    if len(found) < len(pairs) or not all(found) or not all(found.values()):
        raise ValueError("give one table, or NAME=VALUE once for each name")
    return found


def _constants(text: str) -> Path | dict[str, str | float]:
    found = _file_or_pairs(text)
    if isinstance(found, Path):
        return found
    return {name: said if said.isalpha() else float(said) for name, said in found.items()}


def _unknown(text: str) -> bool | str | list[str]:
    words: dict[str, bool | str] = {"all": True, "yes": True, "true": True, "no": False, "false": False}
    return (words | {"shared": "shared"}).get(text.lower(), _names(text))


def _candidates(text: str) -> list[str] | dict[str, float]:
    if "=" not in text:
        return [] if text.lower() == "none" else _names(text)
    pairs = (name.partition("=") for name in _names(text))
    return {kind.strip(): float(weight or 1) for kind, _, weight in pairs}


def _word(text: str) -> str:
    return _one(text).lower()


OPTIONS = {
    "observables": Option(_file_or_pairs, "NAME=FORMULA", "what a column measures (repeat it), or a table of formulas"),
    "conditions": Option(_file, "TABLE", "one row a condition, with initial values and parameters as columns"),
    "inputs": Option(_file, "TABLE", "measured inputs: time, and a column for each"),
    "noise": Option(_word, "KIND", "normal (a constant sd) or lognormal; by default it is inferred"),
    "unknown_scale": Option(_unknown, "WHICH", "observables in arbitrary units: all, shared (one factor) or names"),
    "unknown_offset": Option(_unknown, "WHICH", "observables with an unknown background: all, shared or names"),
    "constants": Option(_constants, "NAME=SD", "a constant's relative sd, fixed or free (repeat it), or a table"),
    "candidates": Option(_candidates, "KINDS", "kinds of edit to try, as KIND or KIND=WEIGHT; none for hidden inputs"),
    "forbid": Option(_names, "KINDS", "kinds of edit not to try"),
    "extra": Option(_items, "REACTION", 'a hypothesis of your own, such as "A -> B; k*A" (repeat it)'),
    "protect": Option(_names, "IDS", "reactions and species not to edit"),
    "network": Option(_file, "TABLE", "scores.csv of `sbml-bden network`, whose links become likelier edits"),
    "max_edits": Option(_whole, "N", "the most edits in one explanation (default: as many as the evidence supports)"),
    "sampler": Option(_word, "NAME", "joint (default), sequential or den"),
    "seed": Option(_whole, "N", "the same seed gives the same result (default 0)"),
    "time_limit": Option(_seconds, "SECONDS", "then stop searching, as Ctrl-C does, and give the best answer so far"),
}
FITTING = ("observables", "conditions", "inputs", "noise", "unknown_scale", "unknown_offset", "constants", "seed")


def keywords(texts: Mapping[str, str], folder: Path = Path()) -> dict[str, Any]:
    """The keywords that `texts` spell, with files looked for in `folder`."""
    found = {}
    for name, text in texts.items():
        try:
            value = OPTIONS[name].parse(text.strip())
        except ValueError as error:
            raise InputError(f"{name} cannot be {text!r}: {error}.") from None
        found[name] = folder / value if isinstance(value, Path) else value
    return found


def with_network(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords with a table of scores read in the place of its path, as `diagnose` takes a network."""
    if not isinstance(given.get("network"), Path):
        return dict(given)
    import pandas as pd

    import tidytable

    sheet = tidytable.read(given["network"], ["regulator"])
    if (regulators := sheet.find("regulator")) is None:
        raise InputError(f"{sheet.name} needs a column called regulator, and one of scores for each target.")
    targets = [column for column in sheet.columns if column != regulators]
    scores = pd.DataFrame(sheet.matrix(targets), sheet.text(regulators), targets).fillna(0.0)
    return {**given, "network": SimpleNamespace(scores=scores)}


def add_options(
    parser: argparse.ArgumentParser, names: Collection[str] = OPTIONS, failure: str = "the data reject a model"
) -> None:
    """What the commands that take measurements have in common."""
    parser.add_argument("--check", action="store_true", help=f"exit with code {REJECTED} if {failure}")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    group = parser.add_argument_group("the data and the search", "Separate the names in a list with commas.")
    for name in names:
        option = OPTIONS[name]
        bare: dict[str, Any] = {"nargs": "?", "const": "all"} if option.parse is _unknown else {}
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, action="append", metavar=option.metavar, help=option.help, **bare)


def chosen(options: argparse.Namespace) -> dict[str, Any]:
    return keywords({name: " | ".join(given) for name in OPTIONS if (given := getattr(options, name, None))})
