"""The public calls that check a claim. Nothing here knows a kind of claim, or a problem."""
