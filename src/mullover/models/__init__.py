"""Adapters for providers and the local model. They know nothing of runs."""
