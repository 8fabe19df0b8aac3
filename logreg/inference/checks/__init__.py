"""Checks of a fitted model's assumptions. Each takes `Evidence` and gives `Finding`s."""
