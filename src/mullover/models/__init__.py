"""Adapters for providers, agents and the local model. Independent of runs."""
