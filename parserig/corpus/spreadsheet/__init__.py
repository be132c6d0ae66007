"""Gold that users already have in a sheet: a row per document and a column per field."""
