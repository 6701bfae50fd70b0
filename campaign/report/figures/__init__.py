"""Figures for print and for the report. They are drawn without pyplot, so they need no display."""
