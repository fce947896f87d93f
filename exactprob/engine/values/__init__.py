"""Stand-ins for values that need not be decided yet, and the polytopes that they range over."""
