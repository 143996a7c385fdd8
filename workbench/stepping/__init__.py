"""Recording plain pandas code as it runs, once, so that a trace can step into it."""
