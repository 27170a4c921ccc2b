import pytest

from discussions.start.options import Options
from discussions.start.preview import preview
from discussions.start.proposal import Proposal


@pytest.mark.parametrize("local_only", [True, False])
def test_it_says_which_links_local_only_would_bar(vendor, local_only):
    options = Options(councilors=("critic",), local_only=local_only)
    planned = preview(None, Proposal("Is https://example.invalid/plan sound?", options))
    assert ("/plan would not be read" in " ".join(planned["notices"])) == local_only
    assert vendor.connections == 0
