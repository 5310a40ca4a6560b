"""A line on the terminal that says what a long job is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def progress_line(first: str, shown: bool) -> Iterator[Callable[[str], None]]:
    """Yields a function to call with each new stage. A job that ends within a second shows nothing."""
    with tqdm(desc=first, disable=not shown, delay=1, leave=False, bar_format="{desc}{elapsed}") as bar:

        def report(stage: str) -> None:
            bar.set_description(stage, refresh=False)
            bar.update()

        yield report
