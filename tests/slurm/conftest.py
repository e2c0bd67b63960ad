import pytest
from lab.slurm_cluster import SlurmCluster, why_no_slurm


@pytest.fixture
def slurm_lab(lab):
    """Builds clusters with Slurm installed and not yet started. Pytest shows their logs when a test fails."""
    if reason := why_no_slurm():
        pytest.skip(reason)
    built = []

    def build(size, gpus=0, mbit=None):
        built.append(SlurmCluster(lab(size, mbit=mbit), gpus))
        return built[-1]

    yield build
    for slurm in built:
        print(slurm.logs())
