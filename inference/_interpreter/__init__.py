"""The one pass over a program. It names no operation of any format."""
