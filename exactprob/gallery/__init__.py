"""The problems that ship, one folder each."""
