"""Challenge sets: corpora whose documents are each one question with two answers to choose from."""
