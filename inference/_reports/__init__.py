"""What only prints: the records of a report, its text and JSON, and pictures."""
