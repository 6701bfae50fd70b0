"""Reading a table of finished runs, some of which may have failed.

`columns.read_results` is the entry point. It leaves out the runs that a column such as `converged` marks as failed,
which `status` finds, and those with a number such as -9999 for an output, which `placeholders` finds.
"""
