"""Reading CSV as people save it."""
