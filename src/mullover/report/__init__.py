"""Views of stored runs and of events."""
