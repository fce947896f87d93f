"""The generators that a block draws from, seeded from its stream."""
