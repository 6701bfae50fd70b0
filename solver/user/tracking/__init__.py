"""Finding the files that a user's model depends on, and keeping its cases apart."""
