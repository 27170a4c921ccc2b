from html.parser import HTMLParser


class _Collector(HTMLParser):
    def __init__(self):
        super().__init__()
        self.found = []

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def elements(html):
    collector = _Collector()
    collector.feed(html)
    return collector.found


def assert_inert(html, allowed=()):
    """Nothing runs, and nothing is loaded from elsewhere."""
    for tag, attributes in elements(html):
        assert tag in allowed or tag not in ("script", "style", "iframe", "object", "link", "img")
        assert not any(name.startswith("on") or name == "style" for name in attributes)
        assert attributes.get("src", "data:").startswith(("data:", "/"))
        assert not (attributes.get("href") or "").lower().startswith(("javascript:", "data:"))
