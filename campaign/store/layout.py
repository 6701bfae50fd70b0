"""The name of everything that Osseo keeps in a campaign folder.

Each name is a path from the campaign folder, unless its description says otherwise. A new file or folder gets its
name here, and a place in `TOP_LEVEL`.
"""

from osseo.cluster import paths

# Results

STORE = "results.zarr"
"""The Zarr store, with every case's parameters, status and outputs."""
FINDINGS = "findings.json"
"""Inside the store: what running a user's model has shown of it."""
FIELDS = "fields"
"""The field file of each case, in subfolders."""
MESHES = f"{FIELDS}/meshes"
"""The meshes that several field files share."""
WORK = "work"
"""A working folder for each case of a user's function or program."""
ADAPTIVE_HISTORY = "adaptive.json"
"""The batches that an adaptive campaign has chosen, and the surrogate's error before each."""
INPUT_STAMPS = ".inputs.json"
"""The time and hash of each of the user's files that the results come from."""

# The surrogate, and searches on it

SURROGATE = "surrogate"
"""The trained surrogate, with its metrics and tables. It can be copied elsewhere and used alone."""
SURROGATE_DESCRIPTION = "surrogate.json"
"""Inside the surrogate's folder: the file that describes it. `osseo.surrogate` writes it."""
METRICS = "metrics.json"
"""Inside the surrogate's folder: its scores, and how they came about."""
TRAINING_CHECKPOINTS = ".stages"
"""The table of each finished step of training, from which an interrupted training resumes."""
OPTIMIZE = "optimize"
"""The results of a design search. It is a campaign folder itself, in which the winners are solved."""
BEST_DESIGNS = f"{OPTIMIZE}/best.csv"
"""The winners of the search."""
PARETO_FRONT = f"{OPTIMIZE}/front.csv"
"""The Pareto front of a search with several objectives."""

# The report

REPORT = "report.html"
"""The report, as one self-contained page."""
REPORT_MANIFEST = ".report"
"""The list of the latest report's files, so that a user's own files among them are never removed."""
FIGURES = "figures"
"""The report's figures."""
TABLES = "tables"
"""The report's tables, and the four below. Those are named without a folder or an extension."""
REFERENCE_TABLE = "reference"
"""The user's reference values, paired with the solved ones."""
AUDIT_TABLE = "audit_meshes"
"""The size and quality of each geometry's mesh at the audit's density."""
CONVERGENCE_TABLE = "convergence"
"""A sweep's outputs on each mesh."""
ESTIMATES_TABLE = "convergence_estimates"
"""A sweep's estimates of the mesh error."""

# A running campaign

LOCK = ".lock"
"""An empty file that marks the folder as Osseo's. The driver holds a lock on it."""
HEARTBEAT = ".driver.json"
"""The running driver's process and progress, rewritten every few seconds."""
CANCEL = ".cancel"
"""An empty file that asks the driver to stop."""
LOGS = paths.LOGS
"""The logs of the workers, which `osseo.cluster` writes, and that of a submitted driver."""
DRIVER_LOG = f"{LOGS}/driver.log"
"""All that a submitted driver prints."""
KEYS = paths.KEYS
"""The keys with which workers reach their driver. `osseo.cluster` writes them."""
SLURM_MARK = paths.SLURM_MARK
"""The sign that SLURM jobs have been submitted for this folder. `osseo.cluster` writes it."""

# A submitted campaign

SUBMITTED = ".submitted"
"""All that `osseo submit` leaves for its job."""
SUBMISSION = f"{SUBMITTED}/submission.json"
"""The options of the submission, and the jobs that it asks for."""
SUBMITTED_CAMPAIGN_FILE = f"{SUBMITTED}/campaign.toml"
"""A copy of the campaign file."""
SNAPSHOT = f"{SUBMITTED}/snapshot.json"
"""The record of the files, folders and links that the model used when it was submitted."""
SNAPSHOT_FILES = f"{SUBMITTED}/files"
"""The copies of those files, each under its whole path."""
SNAPSHOT_TAKEN = f"{SUBMITTED}/taken"
"""An empty file whose time is that of the snapshot."""
JOB_BEGUN = f"{SUBMITTED}/begun"
"""An empty file whose time is that of the job's first start."""
RESTARTS = f"{SUBMITTED}/restarts"
"""A tally of the times that the driver has gone back in the queue."""

TOP_LEVEL = (
    STORE,
    FIELDS,
    SURROGATE,
    FIGURES,
    TABLES,
    OPTIMIZE,
    WORK,
    REPORT,
    ADAPTIVE_HISTORY,
    INPUT_STAMPS,
    TRAINING_CHECKPOINTS,
    REPORT_MANIFEST,
    KEYS,
    LOCK,
    HEARTBEAT,
    CANCEL,
    SLURM_MARK,
    SUBMITTED,
)
"""The names that must be free before Osseo takes a folder. `LOGS` need not be, since it can be shared."""
