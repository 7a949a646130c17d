"""Pictures of layouts and of loop nests, as SVG."""
