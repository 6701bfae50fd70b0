"""The record of the files that a user's model reads, by which later edits to them are noticed."""
