"""Least squares on arrays, to a stated accuracy. Nothing here knows of names or tables.

There are n rows, and w = p + 1 columns in ``[X y]``. A block is m of the rows transposed, (w, m).
"""
