"""Whether a maximum exists and is unique: separation and aliased columns."""
