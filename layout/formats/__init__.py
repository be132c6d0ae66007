"""Truth and prediction files, read into flat arrays."""
