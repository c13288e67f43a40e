"""Frozen values, protocols, errors, and the small helpers that every layer uses."""
