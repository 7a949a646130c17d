"""What is proved from a run of the pass: requirements, bounds, acceptance, cost and loops."""
