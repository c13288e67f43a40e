"""What every technique gets for free: budget, journal, retries and the model mix."""
