"""Challenge sets to outcomes, by the probes, by rules and by a model's own probabilities."""
