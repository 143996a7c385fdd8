"""The steps that read the stretch of time before each row."""
