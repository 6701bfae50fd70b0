"""The files beside the store: where they lie, whose they are, and when they may be replaced or removed."""
