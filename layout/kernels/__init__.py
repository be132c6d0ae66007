"""The matcher, compiled by Numba. It works a page at a time over flat arrays."""
