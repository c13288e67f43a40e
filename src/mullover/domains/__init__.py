"""Knowledge of particular kinds of problem, built on the hooks that any task can use."""
