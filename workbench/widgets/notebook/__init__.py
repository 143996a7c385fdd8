"""How a view keeps up with the notebook's variables, definitions and imported files."""
