import hashlib


def digest(secret: str) -> str:
    """Hash a secret for storage. Ours are long and random, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
