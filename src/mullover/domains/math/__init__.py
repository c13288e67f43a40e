"""Exact arithmetic, and word problems."""
