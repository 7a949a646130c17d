"""A function as reads, operations and writes in loops, and which write each read sees."""
