"""How sigpath behaves inside a process: threads, fork, signals, memory and imports."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sigpath as sp
from helpers import run_script, walks

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def test_many_python_threads_get_the_same_bits():
    paths = walks(200, 200, 3)
    depths = [2, 3, 4, 5] * 8
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda depth: sp.signature(paths, depth), depths))
    for depth, result in zip(depths, results, strict=True):
        assert np.array_equal(result, sp.signature(paths, depth, threads=1))


@posix
def test_a_forked_child_computes_on_threads_of_its_own():
    script = """
        import os, numpy as np, sigpath as sp
        paths = np.random.default_rng(0).random((400, 400, 3))
        before = sp.signature(paths, 5)
        if os.fork() == 0:
            os._exit(0 if np.array_equal(sp.signature(paths, 5), before) else 1)
        print(os.wait()[1])
    """
    assert run_script(script) == "0\n"


@posix
@pytest.mark.parametrize("threads", [1, None])
def test_ctrl_c_from_another_thread_stops_a_call_of_many_minutes(threads):
    # The timer can fire only if the call releases the GIL.
    script = f"""
        import os, signal, threading, numpy as np, sigpath as sp
        signal.signal(signal.SIGINT, signal.default_int_handler)
        paths = np.zeros((2, 2_000_000, 10))
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            sp.signature(paths, 7, threads={threads})
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_script(script) == "stopped\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak resident size in kB")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_long_path_is_not_copied_and_needs_little_memory(dtype):
    script = f"""
        import resource, numpy as np, sigpath as sp
        path = np.ones((20_000_000, 3), "{dtype}")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        sp.signature(path, 5), sp.logsignature([path], 3)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(run_script(script)) < 15_000


def can_mount_privately():
    command = ["unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "/proc"]
    return shutil.which("unshare") and subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("capped", ["job", "job/step"])
def test_the_limit_of_a_cgroup_or_of_one_above_it_is_kept(capped, tmp_path):
    if not can_mount_privately():
        pytest.skip("needs a mount namespace, to show a process a mock of its cgroup")
    for name in ("", "job", "job/step"):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "memory.max").write_text("300000000" if name == capped else "max")
        (tmp_path / name / "memory.current").write_text("0")
        (tmp_path / name / "memory.stat").write_text("anon 0\n")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    (tmp_path / "mountinfo").write_text(f"1 0 0:1 / {tmp_path} rw - cgroup2 cgroup2 rw\n")
    # The shell becomes Python, and so has the same entry in /proc.
    shell = 'for name in cgroup mountinfo; do mount --bind $name /proc/$$/$name; done; exec "$@"'
    call = "import sigpath; sigpath.signature([[0, 0], [1, 1]], 25)"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", shell, "sh", sys.executable]
    done = subprocess.run([*command, "-c", call], cwd=tmp_path, capture_output=True, text=True)
    assert "over the limit of 300.0 MB" in done.stderr


def test_importing_loads_no_package_but_numpy():
    script = """
        import sys, numpy
        before = set(sys.modules)
        import sigpath
        loaded = {name.split(".")[0] for name in set(sys.modules) - before}
        print(loaded - sys.stdlib_module_names - {"numpy"})
    """
    assert run_script(script) == "{'sigpath'}\n"


@pytest.mark.parametrize(
    "public",
    [
        *(getattr(sp, name) for name in sp.__all__ if name != "functionals"),
        *[
            sp.Time("1d"),
            sp.Count(),
            sp.Basepoint([1], channels="x"),
            sp.LeadLag([0, "a,b"]),
            sp.Log(),
        ],
        *[
            sp.Rolling(3, step=2),
            sp.Rolling("1h"),
            sp.Expanding(),
            sp.Dyadic(2),
            sp.Intervals([(0, None)]),
        ],
        *[sp.Functional({(0, 1): 2}), sp.functionals.variance(1, ddof=1)],
    ],
)
def test_public_objects_can_be_pickled_and_copied(public):
    assert pickle.loads(pickle.dumps(public)) == copy.deepcopy(public) == public
