"""Runs functions on local or SLURM workers through Dask, and survives the loss of any process but the driver.

The package knows nothing of models or cases. It runs *work*: a function that takes a *bundle*, which is a list of
*items* that are cheaper to do together, and yields one result for each item. Several bundles travel together as one
*batch*, which is one Dask task.

    driver                               worker (one for each job)                  child (one for each slot)
    pool and Dask scheduler  <--TLS-->   Dask worker and supervisors   <--pipe-->   the work

- The **driver** is the process that calls `connect.open_pool`. It runs a private Dask scheduler.
- The **pool** (`pool`, `backlog`) sends batches to the workers and yields the results as they come. When a worker is
  lost, the pool sends its bundles out again, and fails a bundle only after many workers have died holding it.
- A **worker** (`worker`) is a Dask worker process with one thread for each *slot*, that is, for each task that it can
  run at a time. It never runs the work itself.
- Each of those threads is a **supervisor** (`supervisor`) of one **child** process (`child`), which does the work. If
  an item crashes, hangs or takes too much memory, the supervisor gives it a `Failure` as its result and starts a new
  child for the other items. So one item cannot harm another.
- A **fleet** (`fleet`) is a set of *jobs*, each of which runs one worker. A job is a subprocess of the driver (`local`)
  or a SLURM job (`slurm`). The **monitor** (`monitor`) has each fleet replace the jobs that end, for example at their
  walltime, and release those that are no longer needed.
- Driver and workers talk **TLS** (`network`). They share their keys through a private folder inside the campaign
  folder, which also tells the workers where the driver is. So a worker can outlast its driver and join the next.

`settings` is the `[cluster]` table of a campaign file, and `paths` names what this package keeps on disk.
"""
