"""Ray asks cloud metadata addresses as it starts, so its tests get no network to ask."""

from tests.support.seal import run_sealed, sealed_files


@sealed_files(__file__)
def test_on_a_real_cluster(file):
    run_sealed(file)
