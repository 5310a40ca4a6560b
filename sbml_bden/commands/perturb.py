"""Edit a model, and simulate noisy measurements from it to see whether an experiment would find the edit."""

import argparse
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..input_files import input_files
from ..report.folder import write_folder

# option: its words (optional ones in brackets), and what it does
_EDITS = {
    "add-reaction": ("EQUATION RATE [ID=VALUE ...]", 'such as "x4 -> 2 x1" "k * x4" k=0.26'),
    "remove-reaction": ("REACTION", "a reaction is its id or its equation"),
    "scale-reaction": ("REACTION FACTOR", "multiply its rate"),
    "add-activator": ("REACTION SPECIES [STRENGTH [HILL]]", "multiply its rate by 1 + (STRENGTH * SPECIES)^HILL"),
    "add-inhibitor": ("REACTION SPECIES [STRENGTH [HILL]]", "divide its rate by the same"),
    "remove-regulator": ("REACTION SPECIES [LEVEL]", "take an activator or inhibitor out of its rate"),
    "add-hidden-input": ("TARGET COURSE [ID]", 'add to its rate of change: "exp(-time)", or points "0:0, 5:1, 10:0"'),
    "add-species": ("ID [VALUE [COMPARTMENT]]", "for added reactions to use"),
    "hide-species": ("SPECIES [LEVEL]", "fix it at its initial value, or at LEVEL"),
    "set-parameter": ("ID VALUE", "also an initial value, or a local parameter as REACTION.ID"),
}


class _Edit(argparse.Action):
    """Keeps the edits in the order in which they were typed."""

    def __call__(self, parser: argparse.ArgumentParser, options: argparse.Namespace, words: Any, *_: Any) -> None:
        edit = self.option_strings[0].removeprefix("--")
        form = _EDITS[edit][0]
        if len(words) < len(form.partition("[")[0].split()) or (len(words) > len(form.split()) and "..." not in form):
            parser.error(f"--{edit} takes {form}; put quotes around what has spaces in it")
        options.edits = [*options.edits, (edit, words)]


class _Help(argparse.HelpFormatter):
    def _format_args(self, action: argparse.Action, default_metavar: str) -> str:
        return str(action.metavar) if isinstance(action, _Edit) else super()._format_args(action, default_metavar)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = _Help
    parser.usage = "%(prog)s MODEL [edits] [--times TIMES [options]] [-o DIR]"
    parser.add_argument("model", help="an SBML or Antimony file, a bundled model's name, or a BioModels id")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help="where to save (default MODEL_perturbed)")
    group = parser.add_argument_group("edits, applied in the order given")
    for edit, (form, purpose) in _EDITS.items():
        group.add_argument(f"--{edit}", action=_Edit, nargs="+", dest="edits", default=[], metavar=form, help=purpose)
    group = parser.add_argument_group("measurements of the edited model")
    group.add_argument("--times", help="when to measure: 0,2,5,10 or FIRST:LAST:COUNT")
    group.add_argument("--observe", nargs="+", metavar="ID", help="ids, or NAME=FORMULA (default: every state)")
    group.add_argument("--noise", type=float, help="sd as a share of each observable's mean (default 0.05)")
    group.add_argument("--replicates", type=int, metavar="N", help="(default 1)")
    group.add_argument("--conditions", type=Path, metavar="TABLE", help="one row a condition, one column an id")
    group.add_argument("--inputs", type=Path, metavar="TABLE", help="measured inputs over time")
    group.add_argument("--seed", type=int, help="(default 0)")


def run(options: argparse.Namespace) -> int:
    given = {name: getattr(options, name) for name in ("noise", "replicates", "conditions", "inputs", "seed")}
    given = {name: value for name, value in given.items() if value is not None}
    if not options.times and (given or options.observe):
        raise InputError("Measurements need --times, such as --times 0:60:13.")
    if not options.times and not options.edits:
        raise InputError("There is nothing to do: give an edit, or --times for measurements. --help lists them.")

    from tidytable import csv_text

    from .. import perturb
    from ..sbml.read import read_model

    model = read_model(options.model)
    for edit, words in options.edits:
        model = _apply(model, edit, words)
    texts = {"perturbed.xml": perturb.write_sbml(model)}
    if options.times:
        formulas = {word.partition("=")[0].strip(): word.split("=", 1)[-1] for word in options.observe or ()}
        observables = formulas if any("=" in word for word in options.observe or ()) else options.observe
        table = perturb.simulate_measurements(model, _times(options.times), observables, **given)
        texts["measurements.csv"] = csv_text(table)
    folder = options.output or Path(f"{Path(options.model).stem}_perturbed")
    inputs = input_files([options.model, options.conditions, options.inputs])
    write_folder(folder, {name: text.encode() for name, text in texts.items()}, inputs, ".sbml-bden-perturb.json")
    print(*model.changes, *(f"Wrote {folder / name}" for name in texts), sep="\n")
    return 0


def _apply(model: Any, edit: str, words: list[str]) -> Any:
    from .. import perturb

    first, *rest = words
    match edit:
        case "add-reaction":
            constants = dict(_pair(word, "=", "a constant, such as k=0.5") for word in rest[1:])
            return perturb.add_reaction(model, first, rest[0], constants)
        case "add-activator" | "add-inhibitor":
            strength, hill, *_ = *map(_number, rest[1:]), 1.0, 1.0
            return perturb.add_regulator(model, first, rest[0], 1 if edit == "add-activator" else -1, strength, hill)
        case "remove-regulator":
            return perturb.remove_regulator(model, first, rest[0], *map(_number, rest[1:]))
        case "add-species":
            return perturb.add_species(model, first, _number(rest[0]) if rest else 0.0, *rest[1:])
        case "add-hidden-input":
            name = rest[1] if rest[1:] else None
            if ":" not in rest[0]:
                return perturb.add_hidden_input(model, first, name=name, formula=rest[0])
            points = [_pair(word, ":", "a time and a value, such as 5:1") for word in rest[0].split(",")]
            times, values = [_number(time) for time, _ in points], [value for _, value in points]
            return perturb.add_hidden_input(model, first, times, values, name)
    return getattr(perturb, edit.replace("-", "_"))(model, first, *map(_number, rest))


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(f"'{word}' is not a number; write it like 0.25 or 1e-3.") from None


def _pair(word: str, mark: str, what: str) -> tuple[str, float]:
    name, found, value = word.partition(mark)
    if not found:
        raise InputError(f"'{word}' should be {what}.")
    return name.strip(), _number(value)


def _times(text: str) -> Any:
    import numpy as np

    if ":" not in text:
        return [_number(word) for word in text.replace(",", " ").split()]
    parts = text.split(":")
    if len(parts) != 3 or not parts[2].strip().isdecimal() or not 2 <= int(parts[2]) <= 100_000:
        raise InputError(f"--times {text} should be FIRST:LAST:COUNT, such as 0:60:13, with 2 to 100,000 points.")
    return np.linspace(_number(parts[0]), _number(parts[1]), int(parts[2]))
