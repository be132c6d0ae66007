"""One file per parser: how it is run and how its reply is decoded."""
