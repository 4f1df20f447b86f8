"""The errors that are shown without a traceback."""


class ExpectedError(Exception):
    """A failure that is not the user's, and whose message says all there is to know."""


class InputError(Exception):
    """An error in the user's input. Its message names the place, cause and fix, and is shown without a traceback."""
