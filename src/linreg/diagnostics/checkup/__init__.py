"""The checkup: a diagnosis of each assumption, and the remedy for each fault."""
