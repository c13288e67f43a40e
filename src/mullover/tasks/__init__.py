"""Task files and their prompts."""
