"""What a float can hold."""

LARGEST_EXACT_FLOAT = 2**53
"""Past this, a float skips some whole numbers."""
