"""States to predictions."""
