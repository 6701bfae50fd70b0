"""Running functions on local or SLURM workers through Dask, and surviving their loss."""
