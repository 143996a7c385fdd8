"""What runs beside a user's code, and notes each operation."""
