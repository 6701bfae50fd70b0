"""Finding out what a user's model reads, so that no stale result is served, and keeping its cases apart.

A stored result is valid only while the model's inputs are unchanged. Those inputs are found in two steps.

1. *Declared* inputs are known before anything runs: the model's file, the modules next to it that it imports, and
   whatever `depends` lists. A hash of them is the model's `version`, which is a part of every case id (`source.py`).
2. *Observed* inputs show only when a case runs. Each worker collects them with their hashes in a `Watch`, and sends
   them to the driver with its results. The driver stores them. If one differs at a later run, the driver derives a
   new version, so that all cases get new ids and are solved again (`osseo.campaign.store.model_inputs.findings`).

An input of either kind that changes *during* a run raises `ModelChanged`, which stops the run.

No single means sees every read, so there are four:

- Python's audit hooks report each file that Python opens and each program that it starts (`tracing.py`). Gmsh and
  h5py open files in compiled code, and are patched to report them too (`native_readers.py`).
- Other compiled libraries report nothing. A file is therefore presumed to be read if the source code or a parameter
  names it. The same scan finds the environment variables that the code looks up (`user_modules.py`).
- Imported modules are taken from `sys.modules` after each case (`user_modules.py`).
- Another program reports nothing either. The files that its command and its scripts name are compared before and
  after it runs, and those that are unchanged count as read (`programs.py`, `scripts.py`).

Where these are unsure they count a file as read, since the cost of that is only a needless solve. What none of them
can see, such as a file whose name another program works out, the user must list in `depends`.

The second danger is that a case reads a file that another case wrote, or a leftover from a manual run. Each case of a
Python model therefore runs in a private folder of links to the model's own (`scratch.py`). A case that reads back a
file from a shared place fails, with the reason (`tracing.py`, `programs.py`).

Throughout, `home` is the folder that the model's relative paths start from. Paths are absolute and are plain strings,
since the audit hook handles one for every file that a case opens.
"""
