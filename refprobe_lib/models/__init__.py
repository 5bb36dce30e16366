"""Documents to word states."""
