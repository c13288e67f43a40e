"""A small checkout library. All amounts are whole cents."""
