"""`mullover eval`: many problems, each done in several ways, under one budget."""
