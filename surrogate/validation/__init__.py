"""These modules measure the error that a surrogate will have on new designs."""
