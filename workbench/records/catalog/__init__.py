"""How a catalog stores its releases."""
