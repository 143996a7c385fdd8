"""Tables of any library, and their cells."""
