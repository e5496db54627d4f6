import pytest
from kvm import KvmLab, running


@pytest.fixture(scope="module")
def kvm_host():
    """Each test file gets the provisioned host afresh, with a blank scratch disk."""
    with running():
        yield


@pytest.fixture
def lab(kvm_host, tmp_path):
    return KvmLab(tmp_path / "results")
