"""`mullover serve`: the techniques behind OpenAI's Chat Completions API."""
