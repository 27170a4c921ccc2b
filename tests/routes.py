from django.urls import URLResolver


def routes(patterns, prefix="", names=()):
    """Yields each named route, with the names of its parameters."""
    for each in patterns:
        parameters = (*names, *each.pattern.regex.groupindex)
        if isinstance(each, URLResolver):
            namespace = f"{each.namespace}:" if each.namespace else ""
            yield from routes(each.url_patterns, prefix + namespace, parameters)
        elif each.name:
            yield prefix + each.name, parameters
