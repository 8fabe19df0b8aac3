"""Models as versioned JSON. docs/production.md describes the format, and `logreg.saving` has the public names."""
