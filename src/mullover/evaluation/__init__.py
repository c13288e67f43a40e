"""`mullover eval`: comparing techniques, models and budgets on a set of problems."""
