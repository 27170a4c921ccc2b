"""Encrypts saved keys. The encryption key is a file, so a copy of the database reveals none."""

from pathlib import Path

from django.conf import settings

from councillib.errors import CouncilError
from councillib.files import create_secret


def key_path() -> Path:
    return Path(settings.COUNCIL_HOME, "encryption.key")


def encrypt(secret: str) -> str:
    from cryptography.fernet import Fernet

    path = key_path()
    try:
        if not path.exists():
            create_secret(path, Fernet.generate_key())
        fernet = Fernet(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CouncilError(
            f"{path} is damaged or cannot be read. Restore it from a backup, "
            "or delete it and save every key again."
        ) from error
    return fernet.encrypt(secret.encode()).decode()


def decrypt(token: str) -> str:
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(key_path().read_bytes()).decrypt(token).decode()
    except (OSError, ValueError, InvalidToken) as error:
        raise CouncilError(
            f"The saved key cannot be decrypted: {key_path().name} in Council's home is missing "
            "or has been replaced. Restore that file from a backup, or save the key again."
        ) from error
