"""One module for each library whose draws are modelled, behind one registry."""
