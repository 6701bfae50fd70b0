"""These modules hold a trained surrogate and its files. They need NumPy alone, so a prediction starts at once."""
