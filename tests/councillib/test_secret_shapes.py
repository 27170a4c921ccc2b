import pytest

from councillib.logs import redact
from councillib.secret_shapes import mask_secrets

BODY = "Zq81mVt0aLp3Xw7Rk2YdHs64nBc9Ue5Jf0GiTo3A"


@pytest.mark.parametrize("start", ["sk-", "AIza", "gsk_", "xai-", "hf_", "ghp_", "glpat-", "npm_"])
def test_logs_and_sources_hide_the_same_keys(start):
    assert BODY[:20] not in mask_secrets(f"use {start}{BODY} here")[0]
    assert BODY[:20] not in redact(f"use {start}{BODY} here")


@pytest.mark.parametrize(
    ("name", "line", "secret"),
    [
        ("a.py", 'URL = "postgres://app:{}@db/app"', "sw@rdfish"),
        ("a.py", 'password = "{}"', "swordfish"),
        ("a.py", 'password: str = "{}"', "correct horse battery"),
        ("a.py", 'os.environ["DB_PASSWORD"] = "{}"', "hunter2"),
        ("a.py", "SECRET_KEY = '{}'", "insecure-$x(9k2!mq8z"),
        ("a.cs", '"Server=db;Password={};"', "Hunter2!"),
        ("a.json", '{{"apiKey": "{}"}}', BODY),
        ("a.yml", "  POSTGRES_PASSWORD: {}", "swordfish"),
        ("a.ini", "password = {}  # old", "swordfish"),
        ("a.sh", "PGPASSWORD={} psql", "swordfish"),
        ("a.diff", "+AWS_SECRET_ACCESS_KEY={}", f"{BODY}/x"),
        ("a.eml", "Password: {}", "hunter2"),
        ("a.eml", "Your password: {} (change it)", "hunter2"),
        ("a.xml", "<password>{}</password>", "swordfish"),
        ("a.md", "curl -H 'Authorization: Bearer {}'", BODY),
    ],
)
def test_only_the_secret_is_masked(name, line, secret):
    masked = mask_secrets(line.format(secret), name)[0]
    assert masked in (line.format("[masked password]"), line.format("[masked key]"))


@pytest.mark.parametrize("name", ["a.py", "change.diff"])
@pytest.mark.parametrize(
    "line",
    [
        'password = form["password"]',
        "password = request.POST.password",
        "self.password = password1",
        "password = new_password_v2",
        "login(password=password, token=token)",
        "def login(password: str, private_key: Ed25519PrivateKey | None):",
        'PASSWORD = os.getenv("DB_PASSWORD")',
        "DB_PASSWORD=${DB_PASSWORD}",
        "PASSWORD=DEFAULT",
        'URL = f"postgres://{user}:{password}@db"',
        'PASSWORD = "password"',
        'labels = {"password": "Choose one that is long"}',
        'type={shown ? "password" : "text"}',
        'type:shown?"password":"text"',
        'eos_token = "<end_of_turn_1234>"',
        'cache_key = "user:1234567890:profile"',
        "from huggingface_hub import hf_hub_download_with_retries",
        "http://localhost:8000/a@b",
    ],
)
def test_code_is_left_alone(name, line):
    assert mask_secrets(line, name) == (line, 0)
