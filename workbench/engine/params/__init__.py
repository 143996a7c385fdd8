"""What a component is made of: its parameters, its code, and which of them are secret."""
