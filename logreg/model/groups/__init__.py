"""Mixed, conditional and absorbed-factor models as users see them. Nothing here is imported for other fits."""
