"""The elastic net and bounds."""
