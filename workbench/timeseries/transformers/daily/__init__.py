"""The steps that read whole local days."""
