"""Proposers write thoughts, and have code check whatever it can."""
