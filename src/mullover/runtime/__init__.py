"""The services under every technique: budget, journal, retries and the mix of models."""
