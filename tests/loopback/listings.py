"""Model listings, two to a page where the provider has pages."""

PAGE = 2
MODELS = {
    "anthropic": ["claude-sonnet-5-6", "claude-haiku-5-5", "claude-haiku-4-5-20251001"],
    "openai": ["gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna"],
    "google": ["gemini-4-hydrogen", "gemini-3.5-flash-lite", "gemini-flash-latest"],
    "ollama": ["llama3.2:latest", "qwen3:8b"],
}


def listing(protocol, names, query):
    if protocol == "ollama":
        return {"models": [{"name": name, "model": name} for name in names]}
    after = query.get("after_id") or query.get("after") or query.get("pageToken")
    rest = names[names.index(after) + 1 :] if after else names
    page, more = rest[:PAGE], len(rest) > PAGE
    if protocol == "google":
        methods = {"supportedGenerationMethods": ["generateContent"]}
        models = [{"name": f"models/{name}", **methods} for name in page]
        return {"models": models} | ({"nextPageToken": page[-1]} if more else {})
    cursor = {"has_more": more, "last_id": page[-1] if page else None}
    return {"object": "list", "data": [{"id": name} for name in page], **cursor}
