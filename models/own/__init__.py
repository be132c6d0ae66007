"""A user's own parsers, from the [recipes] tables of parserig.toml."""
