"""These modules draw the figures of the report. They do without pyplot, so they need no display."""
