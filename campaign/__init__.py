"""Campaigns: from a campaign file to solved cases, a surrogate and a report.

Each part imports only from those below it in this list.

- `cli`: the command line, with one module for each command.
- `api`: the functions of `osseo`, with one module for each function.
- `workflow`: the stages of a campaign, called in order.
- `submitted` and `report`: a campaign as a SLURM job, and its HTML report.
- `stages`: planning, solving and training.
- `runtime`: the driver, which is the one process that writes in a campaign folder.
- `spec`: the campaign file, and the plan that is made from it.
- `store`: what a campaign folder holds.
- `wording` and `tabular`: results as text, and reading and writing tables.
"""
