"""Small campaigns for the tests of SLURM sites."""

from helpers import function_campaign

REPORTS_JOB = """
time.sleep({seconds})
return {{"area": x * y, "job": int(os.environ["SLURM_JOB_ID"]), "user": os.getuid()}}
"""
"""The body of a model that reports which job and which user solved each case."""

GATED = """
while x > 0.5 and not Path({gate!r}).exists():
    time.sleep(0.1)
with open("calls.log", "a") as log:
    print(repr(x), file=log)
"""
"""Lines for a model that hold half of the cases back until a file exists, and note each call."""


def write_campaign(user, cluster="", queue="open", cases=12, seconds=0, gated=False):
    """Write campaign.toml in the user's home. By default its `[cluster]` has nothing but the queue.

    With `gated`, half of the cases wait until the file `go` exists there.
    """
    body = REPORTS_JOB.format(seconds=seconds)
    if gated:
        body = GATED.format(gate=str(user.home / "go")) + body
    function_campaign(user.home, body, cases, f'[cluster]\nkind = "slurm"\nqueue = "{queue}"\n{cluster}\n')
    (user.home / "calls.log").touch()
    (user.home / "calls.log").chmod(0o666)


def solving_jobs(user, *options, cases=12, seconds=120):
    """Wait for the campaign, check its results, and return the ids of the jobs that solved them."""
    results = user.results(*options, seconds=seconds)
    assert len(results) == cases
    assert (results["area"] == results["x"] * results["y"]).all()
    assert (results["user"] > 0).all()
    assert not (user.out / ".keys").exists()
    return {f"{job:.0f}" for job in results["job"]}


def worker_jobs(user, state="PENDING,RUNNING"):
    """Return the ids of the worker jobs in these states."""
    jobs = [line.split() for line in user.site.queue(f"--states={state}", fields="%i %j %T")]
    return {job for job, name, shown_state in jobs if name.endswith("-worker") and shown_state in state.split(",")}


def model_calls(user):
    """Return the value of x in each call that has passed the gate of a gated model."""
    return (user.home / "calls.log").read_text().split()
