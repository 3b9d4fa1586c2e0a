"""The steps by which `formats.bracketed` reads a file of trees."""
