"""What a probe scores without the model, and what is left of its score when something is taken away."""
