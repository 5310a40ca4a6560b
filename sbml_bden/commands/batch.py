"""Diagnose every job in a table, on all cores or on a Dask cluster."""

import argparse
import sys
from pathlib import Path

from ..options import REJECTED, add_options, chosen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", type=Path, help="a table with the columns name, model, data, and any option below")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="each job goes in DIR/name")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-j", "--workers", metavar="N", type=int, help="jobs at a time (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=float, default=3600.0, help="the limit for each job (default 3600)"
    )
    parser.add_argument("--force", action="store_true", help="run finished jobs again")
    add_options(parser)


def run(options: argparse.Namespace) -> int:
    from ..batch import run_batch

    summary = run_batch(
        options.jobs,
        options.output,
        workers=options.workers,
        scheduler=options.scheduler,
        timeout=options.timeout,
        force=options.force,
        progress=not options.quiet,
        **chosen(options),
    )
    failed = summary[summary["status"] != "done"]
    rejected = summary["rejected"].eq(True).sum()
    for name, error in zip(failed["name"], failed["error"], strict=True):
        print(f"error: {name}: {error}", file=sys.stderr)
    print(
        f"{len(summary) - len(failed)} of {len(summary)} jobs done ({summary['skipped'].sum()} skipped as finished), "
        f"{len(failed)} failed. Models that the data reject: {rejected}.\nIndex: {options.output / 'index.html'}"
    )
    return 1 if len(failed) else REJECTED if options.check and rejected else 0
