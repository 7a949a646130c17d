"""What is built on values and proofs: simplifying, solving, bounding, loops, code and bridges."""
