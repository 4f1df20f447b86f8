"""The one error that is the user's to fix."""


class InputError(Exception):
    """Its message names the place, the cause and the fix, and is shown without a traceback."""
