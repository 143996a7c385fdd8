"""The silent mistakes that become findings."""
