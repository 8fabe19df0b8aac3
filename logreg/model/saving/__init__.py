"""Models as versioned JSON. docs/saved-models.md describes the format, and `logreg.saving` has the public names."""
