import hashlib


def digest(secret: str) -> str:
    """What is stored in a secret's place. Ours are long and random, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
