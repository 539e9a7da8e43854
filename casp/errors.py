"""The one error that means the user, not the program, has something to fix."""


class InputError(ValueError):
    """Bad data or options. The message names the cause and, where there is one, the remedy."""
