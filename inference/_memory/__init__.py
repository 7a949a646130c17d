"""Which memory a buffer is, and whether two buffers may overlap."""
