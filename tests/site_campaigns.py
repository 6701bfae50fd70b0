"""Small campaigns for the tests of SLURM sites."""

from helpers import function_campaign

WHERE = """
time.sleep({seconds})
return {{"area": x * y, "job": int(os.environ["SLURM_JOB_ID"]), "user": os.getuid()}}
"""
"""A model that tells who solved each case"""

GATED = """
while x > 0.5 and not Path({gate!r}).exists():
    time.sleep(0.1)
with open("calls.log", "a") as log:
    print(repr(x), file=log)
"""
"""Lines that hold half of the cases until a file exists, and note each call"""


def campaign(user, cluster="", queue="open", cases=12, seconds=0, gated=False):
    """Write campaign.toml in the user's home. By default its `[cluster]` has nothing but the queue."""
    body = (GATED.format(gate=str(user.home / "go")) if gated else "") + WHERE.format(seconds=seconds)
    function_campaign(user.home, body, cases, f'[cluster]\nkind = "slurm"\nqueue = "{queue}"\n{cluster}\n')
    (user.home / "calls.log").touch()
    (user.home / "calls.log").chmod(0o666)


def finished(user, *options, cases=12, seconds=120):
    """Wait for the campaign, check its results, and return the ids of the jobs that solved them."""
    results = user.results(*options, seconds=seconds)
    assert len(results) == cases
    assert (results["area"] == results["x"] * results["y"]).all()
    assert (results["user"] > 0).all()
    assert not (user.out / ".keys").exists()
    return {f"{job:.0f}" for job in results["job"]}


def workers(user, state="all"):
    lines = user.site.queue(f"--states={state}", fields="%i %j %T")
    return {line.split()[0] for line in lines if "-worker " in line and line.split()[2] in ("PENDING", "RUNNING")}


def calls(user):
    return (user.home / "calls.log").read_text().split()
