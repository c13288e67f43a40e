"""Comparing arms. An arm is one way of doing a problem, and it leaves a row for each."""
