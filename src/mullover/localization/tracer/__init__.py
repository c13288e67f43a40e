"""A pytest plugin that records what each test runs, copied into the sandbox as `mullover_tracer`.

It runs in the user's Python, so it must work on Python 3.7 and pytest 6, with relative imports.
"""
