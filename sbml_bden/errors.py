"""The errors that this package raises on purpose."""


class InputError(ValueError):
    """Something that the user gave is wrong; the message names it and the fix."""
