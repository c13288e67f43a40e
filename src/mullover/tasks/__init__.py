"""Task files: their steps, their prompts and their hooks."""
