"""The models used when none is named. Ollama and compatible servers have only what they list."""

DEFAULT_MODELS: dict[str, str] = {
    "anthropic": "claude-sonnet-5-6",
    "openai": "gpt-6.2-sol",
    "google": "gemini-4-hydrogen",
    "local": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}
# The names that agent definition files give as their `model`.
CLAUDE_ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": DEFAULT_MODELS["anthropic"],
    "opus": "claude-opus-5-6",
}
IMAGE_MODELS: dict[str, str] = {
    "openai": "gpt-image-2.6-flare",
    "google": "gemini-nano-banana-2.1",
}

LABELS = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "google": "Google",
    "ollama": "Ollama",
    "local": "Built-in model",
}
# In one call. Google takes no such limit.
MOST_SEARCHES = 5
# An output limit below this leaves a model no room to think.
SHORT_ANSWER = 1_000

# For estimates. On the safe side for English, and about right for Chinese.
BYTES_PER_TOKEN = 3
