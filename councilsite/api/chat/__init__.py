"""The council as a model: OpenAI's Chat Completions, under `/openai/v1`."""
