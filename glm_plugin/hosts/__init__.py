"""The two adapters, and what they have in common. Only they import a host."""
