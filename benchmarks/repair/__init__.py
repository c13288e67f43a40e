"""The parts of the HumanEvalFix benchmark that owe nothing to mullover's search."""
