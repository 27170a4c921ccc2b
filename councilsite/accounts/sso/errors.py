from councillib.errors import CouncilError


class RefusedError(CouncilError):
    """The person is not let in, or the account is not linked."""


class ProviderError(CouncilError):
    """The provider is down, or set up wrongly. The message gives the cause, and no remedy."""
