"""Files made from traces."""
