"""Proposers ask models for a node's children."""
