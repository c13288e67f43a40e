"""Git snapshots, edits, and the worktrees in which commands run. Independent of runs."""
