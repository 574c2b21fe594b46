"""Fits of rows that are never all in memory: a stream's chunks, or a Dask frame's partitions."""
