"""The campaign file, the store, the stages in order, and the command line."""
