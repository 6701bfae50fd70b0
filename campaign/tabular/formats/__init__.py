"""One reader for each kind of file, which splits it into cells."""
