import os
import subprocess
import sys

import pytest
from django.conf import settings

MANAGE = [sys.executable, str(settings.RESOURCES_DIR / "manage.py")]


def environment(**variables):
    """A separate process uses the test's home, and never the database that the suite runs on."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("COUNCIL_")}
    return {**inherited, "COUNCIL_HOME": os.environ["COUNCIL_HOME"], **variables}


@pytest.fixture
def run_council(start_council):
    def run(*arguments, **variables):
        process = start_council(*arguments, **variables)
        output, errors = process.communicate(timeout=60)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    return run


@pytest.fixture
def start_council():
    started = []

    def start(*arguments, **variables):
        process = subprocess.Popen(
            [*MANAGE, *arguments],
            env=environment(**variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.terminate()
        process.communicate(timeout=60)


@pytest.fixture
def staff(django_user_model, owner):
    return django_user_model.objects.create_user("staff", password="staff-password", is_staff=True)
