"""Fixtures for the tests and for the examples in the docs."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from helpers import missing_program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# For the tests of sharding. JAX reads it once, when any test first uses JAX.
os.environ["JAX_NUM_CPU_DEVICES"] = "2"


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the repository."""
    folder = Path(os.environ.get("SIGPATH_DATA", Path(__file__).parents[1] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"real data is expected in {folder}; set SIGPATH_DATA")
    return folder


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """Two executor processes on loopback."""
    import cluster

    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        missing_program("Java")
    settings = {
        # Small and odd, so that groups cross batches and pieces land in different tasks.
        "spark.sql.execution.arrow.maxRecordsPerBatch": "97",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.task.maxFailures": "2",
    }
    session = cluster.start(tmp_path_factory.mktemp("spark"), **settings)
    yield session
    session.stop()


@pytest.fixture(autouse=True)
def _spark_in_its_page(request, doctest_namespace):
    if request.path.name == "spark.md":
        doctest_namespace["spark"] = request.getfixturevalue("spark")


def pytest_collection_modifyitems(items):
    """Marks what needs Spark, a browser or a framework as slow."""
    for item in items:
        starts_programs = {"spark", "browser"} & set(item.fixturenames)
        if starts_programs or item.path.name in ("spark.md", "test_torch.py", "test_jax.py"):
            item.add_marker(pytest.mark.slow)
