"""The `sbml-bden` command. Each subcommand is a module of `commands` with `add_arguments` and `run`."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from .commands import batch, compare, demo, diagnose, fit, network, perturb


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            return options.run(options)
    except (ValueError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"error: {named or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


class _Version(argparse.Action):
    """Looks the version up only when asked, which spares every other start 50 ms."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("sbml-bden"))
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sbml-bden",
        description="Find and repair what is missing or wrong in an SBML model, from time courses it does not fit.",
        epilog="Start with `sbml-bden demo`. `sbml-bden COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in (demo, diagnose, fit, compare, perturb, network, batch):
        purpose = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=purpose, description=purpose)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
