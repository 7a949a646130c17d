"""The hooks by which PyTorch's compiler asks its questions on sizes and indices."""
