"""One small table of rules per dialect."""
