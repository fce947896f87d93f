"""What a tally's container does to the keys and values that it is given."""
