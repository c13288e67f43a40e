"""Policies decide where to look next. They are pure: no model, no clock, no shared generator."""
