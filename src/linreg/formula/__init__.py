"""From the text of a formula to its terms. Nothing here looks at values, and nothing is run."""
