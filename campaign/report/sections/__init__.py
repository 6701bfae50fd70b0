"""Each function here that yields `Blocks` writes a section of the report, or a part of one."""
