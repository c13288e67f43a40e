"""The audit: looking, by code alone, for reasons to distrust a patch that passes the check."""
