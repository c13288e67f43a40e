"""A reasoning engine for language models."""
