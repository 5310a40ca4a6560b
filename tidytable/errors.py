"""One error for all that is wrong with a table."""

SHOWN = 25


class TableError(ValueError):
    """`problems` holds every finding; the message shows the first few."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        rest = len(self.problems) - SHOWN
        lines = self.problems[:SHOWN] + [f"and {rest} more"] * (rest > 0)
        return "\n  ".join([f"{len(self.problems)} problems:", *lines])
