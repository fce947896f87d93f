"""Rules that set one simulator against another, or one field of an outcome against the others."""
