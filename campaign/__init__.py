"""Campaigns: from a campaign file to solved cases, a surrogate and a report.

Each part imports only from those below it in this list.

- `cli`: the command line, with one module for each command.
- `api`: the functions of `osseo`, with one module for each function.
- `submitted`: a campaign as a SLURM job.
- `workflow`: the stages of a campaign, called in order.
- `report`: the HTML report.
- `stages`: planning, solving and training.
- `runtime`: the driver, which is the one process that writes in a campaign folder.
- `spec`: the campaign file, and the plan that is made from it.
- `store`: what a campaign folder holds.
- `wording`: results as text.
- `metrics`: the record of a surrogate's scores.
- `tabular`: reading and writing tables.
"""
