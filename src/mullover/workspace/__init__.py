"""Snapshots, edits, the sandbox and the user's check. They know nothing of runs."""
