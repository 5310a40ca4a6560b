"""The choices that a user can name. The command lists them without loading any scientific library."""

METHODS = ("bayesian", "glg", "group", "truncating")
SCALES = ("counts", "levels", "log2", "ln", "log10")
