from councillib.errors import CouncilError


class RefusedError(CouncilError):
    """A refusal to a program, with its HTTP status and a code."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.code = status, code
