"""Every pairing of text and background in the stylesheet meets WCAG AA, in light and dark."""

import re

import pytest
from django.conf import settings

CSS = (settings.PACKAGE_DIR / "static" / "council.css").read_text()
PAIR = r"light-dark\(#(\w{6}), #(\w{6})\)"
TOKENS = {name: pair for name, *pair in re.findall(rf"\n  --([\w-]+): {PAIR}", CSS)}
HUES = re.findall(rf"--hue: {PAIR}", CSS)


def luminance(colour):
    shares = [channel / 255 for channel in colour]
    r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in shares)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


def contrast(one, other):
    darker, lighter = sorted((luminance(one), luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.fixture(params=[0, 1], ids=["light", "dark"])
def scheme(request):
    return request.param


@pytest.fixture
def colours(scheme):
    return {name: bytes.fromhex(pair[scheme]) for name, pair in TOKENS.items()}


def test_text(colours):
    tones = ["accent", "ok", "warn", "bad"]
    pairs = [(t, b) for t in ("text", "muted", *tones) for b in ("bg", "surface", "sunken")]
    pairs += [(text, f"{tone}-soft") for tone in tones for text in (tone, "text", "muted")]
    pairs.append(("on-accent", "accent"))
    assert [pair for pair in pairs if contrast(*map(colours.get, pair)) < 4.5] == []


def test_the_edges_of_fields(colours):
    assert min(contrast(colours["line-strong"], colours[b]) for b in ("bg", "surface")) >= 3


def test_councilors_colours(colours, scheme):
    assert len(HUES) == 12
    for hue in (bytes.fromhex(pair[scheme]) for pair in HUES):
        soft = [0.12 * a + 0.88 * b for a, b in zip(hue, colours["surface"], strict=True)]
        assert min(contrast(hue, behind) for behind in (soft, colours["sunken"])) >= 4.5
