"""Running a plan, for real or into a trace."""
