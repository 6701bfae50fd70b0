"""Runs workers as SLURM jobs, of a size that the site allows.

A campaign has jobs in two *roles*: at most one driver, and its workers. Sites differ widely in what they let a job ask
for, so the jobs are fitted to the site before any is submitted. From the bottom up:

- `commands` runs SLURM's programs, and tells a refusal from a controller that merely does not answer.
- `batch` submits, lists and cancels the jobs of one campaign folder.
- `allowance` reads the limits of a partition, and those of the user's QOS and account.
- `scripts` writes the job script for a `Request`, which is the size of one job.
- `fitting` finds the largest request that SLURM would run, by bisection with `sbatch --test-only`.
- `layout` chooses the jobs of a campaign: how many, and whether the driver has a job to itself.
- `workers` is the fleet that keeps the layout's worker jobs in the queue.

Throughout this folder, time is in minutes and memory in megabytes, as in SLURM, unless a name says otherwise.
"""
