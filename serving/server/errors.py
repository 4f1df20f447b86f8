"""The error that every route answers with."""


class ApiError(Exception):
    """An error that the client gets as JSON, with an HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
