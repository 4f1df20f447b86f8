"""The one error that is the user's to fix."""


class InputError(Exception):
    """An error in the user's input. Its message names the place, cause and fix, and is shown without a traceback."""
