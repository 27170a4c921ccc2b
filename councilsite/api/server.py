"""What a command asks first, to learn that the address, the token and the versions fit."""

from ninja import Router, Schema
from pydantic import Field

from councillib.client import PROTOCOL
from councilsite import __version__
from councilsite.api.access import Call
from councilsite.api.errors import problems

router = Router(tags=["Server"])


class About(Schema):
    version: str
    protocol: int = Field(description="Commands work with a server that has the same number.")
    user: str = Field(description="Whose token this is.")


@router.get("/server", response={200: About, **problems()})
def read_server(request: Call) -> About:
    """Says which Council this is, and as whom the token acts."""
    return About(version=__version__, protocol=PROTOCOL, user=request.auth.get_username())
