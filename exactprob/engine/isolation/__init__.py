"""What keeps a calculation apart from real randomness and from shared state."""
