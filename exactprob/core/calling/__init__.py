"""How a simulator's signature and code show what it is to be called with."""
