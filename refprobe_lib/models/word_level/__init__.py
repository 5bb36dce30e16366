"""Train the two networks of `memory` from scratch, on equal ground."""
