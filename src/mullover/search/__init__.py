"""Tree search: one driver, policies as pure ask/tell objects, proposers and judges."""
