import io
import subprocess

from django.core.management import call_command
from PIL import Image

from councilors import panels

ABOUT = """\
---
# Kept by the team
name: The {name}
description: "Reads the small print"   # shown in lists
team: {{floor: 3}}
backend: anthropic
temperature: 0.7
interests:
    - contracts  # first love
    - 'risk'
{extra}---

{prompt}
"""
FIELDS = {"name": "Coach", "description": "Asks why", "backend": "default", "prompt": "Ask why."}
SVG = b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>'


def about_text(name="Lawyer", prompt="Be exact.  \n\n---\n\nCite.", extra=""):
    return ABOUT.format(name=name, prompt=prompt, extra=extra)


def write_councilor(folder, **parts):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ABOUT.md").write_text(about_text(folder.name.title(), **parts))
    return folder


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def seated(ref, user=None):
    return panels.personas([str(ref)], user, allow_paths=user is None)[0]


def png():
    buffer = io.BytesIO()
    Image.new("RGB", (2, 2), "red").save(buffer, "PNG")
    return buffer.getvalue()


def git(folder, *arguments):
    identity = ["-c", "user.name=member", "-c", "user.email=member@example.com"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def publish(clone):
    git(clone, "add", "--all")
    git(clone, "commit", "--message=Change")
    git(clone, "push")


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=output)
    return output.getvalue()
