"""What a formula's calls learn from the data, and their values on some rows."""
