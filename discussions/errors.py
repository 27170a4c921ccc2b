"""The refusals that front ends tell apart."""

from councillib.errors import CouncilError


class NotFoundError(CouncilError):
    """There is no such discussion, or the person may not know that there is."""


class ForbiddenError(CouncilError):
    """The person may read the discussion, but may not do this to it."""


class BlindError(ForbiddenError):
    """The person has been asked for their own view, and may see no other until they give it."""


class WrongStateError(CouncilError):
    """The request was sound, but the discussion has moved on."""


class TooLateError(WrongStateError):
    """An interjection that nobody is left to hear. Offer it as a follow-up."""


class UnreadLinksError(CouncilError):
    """Nothing has been paid for, and the person may start all the same."""

    def __init__(self, failures: list[str]) -> None:
        super().__init__(
            f"{' '.join(failures)} Nothing was started. Fix the link, or allow unread links "
            "(`allow_unread_links`) to go ahead without it."
        )
        self.failures = failures
