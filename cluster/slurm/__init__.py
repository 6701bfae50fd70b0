"""SLURM: its commands, a site's limits, and the jobs and scripts that fit them."""
