"""Takes a program as it is, with a loop of its own, and makes a simulator of one turn.

`confining/` keeps a program from the user's files and screen. `lifting/` turns a loop's body into
a function, and `turn_proof/` proves that its calls are independent. `hosting/` runs the program,
and checks that function against the real loop.
"""
