"""The names of files that hold keys and passwords, and are never sent to a model."""

import fnmatch
import re

from councillib.errors import CouncilError

_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .flaskenv .dev.vars
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab *.ovpn
    id_rsa* id_dsa* id_ecdsa* id_ed25519*
    .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .dockercfg .s3cfg .boto
    .vault-token .*_history kubeconfig *.kubeconfig *.tfstate *.tfstate.* *.tfvars *.tfvars.json
    credentials .credentials* .secret .secrets* secret_key secret_key.txt auth.json token.json
    client_secret*.json service-account*.json service_account*.json
    .ssh .aws .azure .gnupg .kube .docker .ai-council
"""
_CREDENTIAL_NAME = re.compile(
    "|".join(map(fnmatch.translate, _NAMES.split()))
    + r"|(.*[._-])?(secrets?|credentials)\.(json|ya?ml|toml|ini|xml|txt|csv|properties)\Z",
    re.IGNORECASE,
)


def holds_credentials(name: str) -> bool:
    """Judge a file or folder by the last part of its path."""
    return bool(_CREDENTIAL_NAME.match(name.rpartition("/")[2]))


def refusal(name: str) -> CouncilError:
    return CouncilError(
        f"{name} may hold keys or passwords, so it is not sent to a model. "
        "If it holds none, attach a copy under another name."
    )
