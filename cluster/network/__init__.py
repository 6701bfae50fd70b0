"""How workers find their driver, and how both keep other users out.

Everything goes through the *keys folder*, a private folder inside the campaign folder, which all nodes can see.

- `keys` names the files in that folder, and says what their absence means.
- `security` writes fresh TLS keys there. Driver and workers use the same ones, and each checks the other's.
- `addresses` lists there every address on which the driver listens, and lets a worker find one that it can reach.
- `vacancy` lets a worker become the driver while the driver's own job is back in the queue.

A worker's command line names only the folder. So a worker can wait in the queue before its driver exists, and can go
on to serve the next driver when the first reaches its walltime.
"""
