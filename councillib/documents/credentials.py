"""Keeping keys and passwords out of what is sent to a model."""

import fnmatch
import re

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

# One pattern each: a literal beginning is found many times faster than an alternation.
_KEYS = [
    re.compile(f"{start}(?<![A-Za-z0-9_-]{start}){rest}")
    for start, rest in (
        ("sk-", r"(?=[\w-]{0,60}(?:[A-Z]|[0-9a-f]{24}))[\w-]{32,}"),
        ("AIza", r"[\w-]{35}"),
        ("AKIA", r"[A-Z0-9]{16}\b"),
        ("gh[pousr]_", r"[A-Za-z0-9]{36,}"),
        ("github_pat_", r"\w{40,}"),
        ("xox[abpr]-", r"[A-Za-z0-9-]{20,}"),
        ("sk_live_", r"[A-Za-z0-9]{20,}"),
        ("-----BEGIN ", r"[A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\\"',:#]{60,}"),
    )
]


def holds_credentials(name: str) -> bool:
    """Judges a file or folder by the last part of its path."""
    return bool(_CREDENTIAL_NAME.match(name.rpartition("/")[2]))


def mask_keys(text: str) -> tuple[str, int]:
    """The text without keys of well-known shapes, its lines unmoved, and how many there were."""
    total = 0
    for pattern in _KEYS:
        text, count = pattern.subn(lambda key: "[masked key]" + "\n" * key[0].count("\n"), text)
        total += count
    return text, total
