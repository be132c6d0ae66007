"""Pages in, stored replies out."""
