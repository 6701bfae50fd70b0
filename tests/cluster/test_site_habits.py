"""Sites and accounts that are set up in unusual ways, on a real SLURM, as a user who is not root."""

import sys

import pytest
from helpers import function_campaign, wait_for
from private_slurm import private_slurm, why_unavailable
from site_campaigns import model_calls, solving_jobs, worker_jobs, write_campaign

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=why_unavailable())

LATER = 'directives = ["--begin=now+1hour"]'
NO_LOCKS = """
import fcntl, os
def refuse(*_): raise OSError({code}, os.strerror({code}))
fcntl.flock = fcntl.lockf = refuse
"""


@pytest.fixture(scope="module")
def site():
    with private_slurm(partitions=["open Default=YES", "secret Hidden=YES"], node="CPUs=4 RealMemory=8000") as site:
        yield site


@pytest.fixture
def user(site):
    with site.session() as user:
        yield user


def start_now(site):
    """Let the jobs start that `LATER` has held back."""
    for job in site.queue():
        site.root("scontrol", "update", f"JobId={job}", "StartTime=now")


@pytest.mark.parametrize(
    ("queue", "variables"),
    [
        ("secret", {}),
        ("open", {"SQUEUE_PARTITION": "secret", "SQUEUE_STATES": "CD", "SCANCEL_PARTITION": "secret"}),
        ("open", {"SBATCH_JOB_NAME": "mine", "SBATCH_PARTITION": "nowhere", "SBATCH_MEM_PER_CPU": "1T"}),
    ],
)
def test_jobs_that_a_plain_squeue_would_not_find(site, user, queue, variables):
    user.environment |= variables
    write_campaign(user, queue=queue, gated=True)
    user.submit()
    wait_for(lambda: model_calls(user))
    assert "worker  RUNNING" in user.osseo("status", "out").stdout
    assert user.osseo("cancel", "out").stdout == "Cancelled.\n"
    assert not site.queue()
    (user.home / "go").touch()
    assert user.submit() not in solving_jobs(user)


def test_a_banner_with_digits(site, user):
    for program in ("sbatch", "squeue", "scontrol"):
        site.wrap(program, 'echo "Welcome to cluster 7 | maintenance on 2027-02-01"; exec $REAL "$@"')
    write_campaign(user, "jobs = 2")
    driver = user.submit()
    assert driver != "7"
    assert driver == site.queue(fields="%i")[-1]
    assert driver not in solving_jobs(user)
    assert len(list(user.out.glob("logs/worker-*.log"))) <= 2


def test_a_jobqueue_yaml_of_the_users_own(user):
    (user.home / ".config/dask").mkdir(parents=True)
    (user.home / ".config/dask/jobqueue.yaml").write_text(
        "jobqueue:\n  slurm:\n    local-directory: /nowhere\n    account: old\n    interface: ib9\n"
        "    log-directory: old-logs\n    job-extra-directives: ['--gres=gpu:1']\n    job-directives-skip: ['-J']\n"
    )
    write_campaign(user)
    assert user.submit() not in solving_jobs(user)
    assert "#SBATCH -A" not in (user.out / "logs/worker.sh").read_text()


def test_compute_nodes_that_may_not_submit(site, user):
    site.wrap("sbatch", '[ "$(ps -o sid= $$)" -eq "$LOGIN" ] || { echo "not from here" >&2; exit 1; }; exec $REAL "$@"')
    user.environment["LOGIN"] = user.run("sh", "-c", "ps -o sid= $$").stdout.strip()
    write_campaign(user)
    driver = user.submit()
    assert solving_jobs(user) == {driver}
    assert "single_allocation" in (user.out / "logs/driver.log").read_text()


@pytest.mark.parametrize("code", [524, 37, 95, 38], ids=["524", "ENOLCK", "EOPNOTSUPP", "ENOSYS"])
def test_a_file_system_without_locks(user, code):
    """The model's kernel is compiled by several processes at once, beside the lock that a killed one left."""
    (user.home / "patch").mkdir()
    (user.home / "patch/sitecustomize.py").write_text(NO_LOCKS.format(code=code))
    (user.home / "patch/kernels.py").write_text(
        "from osseo.compiled import kernel\n@kernel\ndef times(a, b): return a*b"
    )
    user.environment |= {"PYTHONPATH": str(user.home / "patch"), "NUMBA_CACHE_DIR": str(user.home / ".cache")}
    user.run(sys.executable, "-c", "import kernels; kernels.times(1, 2)")
    (cache,) = (user.home / ".cache").iterdir()
    (cache / "kernels.lock").write_text("1234\nanother-node\n")
    body = "import kernels\nreturn {'area': kernels.times(x, y), 'job': 0, 'user': os.getuid()}"
    function_campaign(user.home, body, 12, '[cluster]\nkind = "slurm"\njobs = 1\ncores = 2')
    user.submit()
    solving_jobs(user)
    assert len(list(cache.glob("*.nbc"))) == 2


MODEL = """
import helper

def model(x, force):
    known = float(open("known.txt").read())
    return {"y": force * x * helper.FACTOR * known * float(open("late" + ".txt").read())}
"""
FILES = {
    "campaign.toml": '[model]\npython = "{home}model.py:model"\n'
    '[design]\nmethod = "table"\ntable = "{home}designs.csv"\n'
    f"parameters = {{{{ force = 100 }}}}\n[cluster]\ncores = 1\n{LATER}\n",
    "designs.csv": "x\n1\n2\n",
    "helper.py": "FACTOR = 2\n",
    "known.txt": "3",
    "late.txt": "5",
}


def write_study(user, absolute=False):
    (user.home / "model.py").write_text(MODEL)
    for name, text in FILES.items():
        (user.home / name).write_text(text.format(home=f"{user.home}/" if absolute else ""))


def replace_in(file, old, new):
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("absolute", [False, True])
def test_a_submitted_campaign_runs_what_was_submitted(site, user, absolute):
    write_study(user, absolute)
    user.submit()
    replace_in(user.home / "campaign.toml", "force = 100", "force = 300")
    replace_in(user.home / "model.py", "force * x", "-force * x")
    replace_in(user.home / "helper.py", "2", "7")
    (user.home / "known.txt").unlink()
    (user.home / "designs.csv").write_text("x\n8\n")
    start_now(site)
    assert user.results()["y"].tolist() == [3000, 6000]
    assert not [path for path in user.out.rglob("*") if path.is_symlink()]
    assert "has changed since this campaign ran" in user.osseo("status", "out").stderr

    write_study(user, absolute)
    assert "0 of 2 cases" in user.osseo("run", "campaign.toml", "--out", "out", "--dry-run").stdout


def relink(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def test_links_that_are_pointed_elsewhere_and_folders_that_lose_files(site, user):
    write_study(user)
    (user.home / "curves").mkdir()
    for name, text in {"curves/a": "1", "curves/b": "10", "other.csv": "x\n8\n", "other.txt": "99"}.items():
        (user.home / name).write_text(text)
    replace_in(
        user.home / "model.py", "force * x", "sum(float(open(curve).read()) for curve in glob('curves/*')) * force * x"
    )
    replace_in(user.home / "model.py", "import helper", "import helper\nfrom glob import glob")
    for name in ("designs.csv", "known.txt", "model.py", "campaign.toml"):
        relink(user.home / name, (user.home / name).rename(user.home / f"first_{name}"))
    user.submit()
    for name, target in {"designs.csv": "other.csv", "known.txt": "other.txt", "model.py": "helper.py"}.items():
        relink(user.home / name, target)
    (user.home / "campaign.toml").unlink()
    (user.home / "curves/b").rename(user.home / "b")
    (user.home / "curves/c").write_text("500")
    start_now(site)
    assert user.results()["y"].tolist() == [33_000, 66_000]


def swap_for_an_older_folder(home):
    (home / "far").rename(home / "old")
    (home / "older").rename(home / "far")


@pytest.mark.parametrize(
    ("opened", "edit"),
    [
        ('"late" + ".txt"', lambda home: (home / "late.txt").write_text("6")),
        ('"late" + ".txt"', lambda home: relink(home / "late.txt", "known.txt")),
        ('"f" + "ar/late.txt"', swap_for_an_older_folder),
        ('"{home}/late.txt"', lambda home: (home / "late.txt").write_text("6")),
        ('"{home}/late.txt"', lambda home: (home / "late.txt").unlink()),
    ],
)
def test_an_edit_that_no_copy_can_undo_stops_the_job(site, user, opened, edit):
    write_study(user)
    for name in ("far", "older"):
        (user.home / name).mkdir()
        (user.home / name / "late.txt").write_text(str(len(name)))
    replace_in(user.home / "model.py", '"late" + ".txt"', opened.format(home=user.home))
    user.submit()
    edit(user.home)
    start_now(site)
    wait_for(lambda: not site.queue())
    shown = user.osseo("status", "out")
    assert shown.returncode == 1
    assert " 0 done" in shown.stdout
    assert "late.txt was edited after the campaign was submitted" in shown.stdout


def test_a_renamed_folder_keeps_its_jobs_and_a_copy_has_none(site, user):
    write_study(user)
    user.submit()
    user.run("cp", "-r", "out", "copy")
    assert user.osseo("cancel", "copy").stdout == "Nothing is running.\n"
    user.run("mv", "out", "moved")
    assert user.osseo("cancel", "moved").stdout == "Cancelled.\n"
    assert not site.queue()


def test_an_edit_during_the_run_does_not_reach_it(user):
    write_campaign(user, "jobs = 1", gated=True)
    user.submit()
    wait_for(lambda: model_calls(user))
    before = worker_jobs(user)
    replace_in(user.home / "model.py", "x * y", "x + y")
    (user.home / "go").touch()
    assert solving_jobs(user) == before
