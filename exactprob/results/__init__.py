"""What a check found: one model, its JSON, and one formatter of its figures."""
