"""What lies behind `osseo submit`: a campaign that runs as a SLURM job, exactly as it was when it was submitted.

The job may wait in the queue for days, and the user may edit their files meanwhile. So submitting keeps a record of
the campaign and copies of its files in the campaign folder, and the job turns to the copies if an original changes.

Before submitting, for a dry run:

- `estimate` works out the time and the disk space that the remaining cases need.
- `job_preview` describes the jobs, and warns of what may go wrong with them.

When submitting:

- `queueing` checks that the campaign can be submitted, and queues the driver's job.
- `submission` records the campaign file and the command's options.
- `files_used` lists the user's files that the campaign may read, and `snapshot` copies them.

In the job:

- `driver_job` handles SLURM's signals, and puts the job back in the queue before its walltime.
- `execution` runs the campaign from the originals or, through `linking`, from the copies.
"""
