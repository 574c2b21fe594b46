"""Text and HTML from computed numbers. No statistic is computed here."""
