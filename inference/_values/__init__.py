"""What the pass knows of a value: numbers, tensors and their contents, and sequences."""
