"""Historical bugs of real packages: building each one, running mullover on it, judging a fix.

`real-bugs.jsonl` holds the ordinary bugs, and `patches.jsonl` right and wrong patches that pass
their checks. `hard-bugs.jsonl` holds the hard ones.

The symptoms and the patches are model-written and model-labelled.
"""
