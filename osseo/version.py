"""The version of Osseo. Any module can import it from here, without importing the package's functions."""

VERSION = "0.1.0"
