"""Frozen values, protocols and errors. No I/O."""
