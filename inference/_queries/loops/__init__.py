"""How often each loop of a program runs, and whether it is parallel."""
