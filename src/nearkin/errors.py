"""The one error that means: the input or the call is at fault, not nearkin."""


class InputError(ValueError):
    """Names the cause and the remedy. The command line prints it and exits with status 2."""
