"""How well a model predicts: its scores, their intervals, and their optimism."""
