"""Historical bugs of real packages: building each one, running mullover on it, judging a fix.

`real-bugs.jsonl` holds the bugs, and `patches.jsonl` right and wrong patches that pass their
checks. The symptoms and the patches are model-written and model-labelled.
"""
