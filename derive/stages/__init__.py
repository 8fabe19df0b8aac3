"""From a stated likelihood to steps, for built-in models and for a model of one's own."""
