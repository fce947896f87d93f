"""What other libraries hand to a check, or need from it. None is imported before the user has."""
