class CouncilError(Exception):
    """A problem that the person can put right. The message names the cause and the remedy."""
