"""The ideas that every part shares: a simulator, an expected answer, an outcome, a law."""
