"""Kinds of claim. Each is one file in `kinds`, with its rule, tally, wording and display."""
