"""What to do about each fault that the checkup finds, in words and as a call."""
