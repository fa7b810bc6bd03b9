"""A reader for each format of input file. Each takes a binary stream and a `Request`."""
