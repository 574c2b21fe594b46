"""Where a regression breaks, on arrays. `search` is the way in."""
