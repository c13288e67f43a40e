"""Reasoning techniques: a file or package each, with its own helpers and prompts."""
