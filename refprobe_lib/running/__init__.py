"""What calls a chapter: runs, editions, sweeps, the site and the nbval plugin."""
