"""From a table of cases to validated surrogates. Nothing here knows what the columns mean."""
