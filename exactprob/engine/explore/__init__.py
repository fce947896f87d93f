"""From a simulator's paths to a Markov chain of its states, and that chain's solution."""
