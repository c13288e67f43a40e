"""Models behind an HTTP API, reached through pydantic-ai."""
