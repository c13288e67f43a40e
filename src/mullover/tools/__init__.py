"""What a line of thought can do to a repository: read, search, edit and run."""
