"""From the times that a table writes to instants: stamps, hours, zones and intervals."""
