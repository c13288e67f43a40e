"""How a model calls tools."""
