"""The tables of ATen operators. Each holds the rules of one family, and imports no other."""
