import os

import pytest

pytest.register_assert_rewrite("contract")


@pytest.fixture(scope="session", autouse=True)
def outside_the_checkout(tmp_path_factory):
    """So that child processes import the installed package, not the source folder beside the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(scope="session")
def data(request):
    """The folder of real data sets: the one that SSHDA_DATA names, or else ../shared/data beside the checkout."""
    if named := os.environ.get("SSHDA_DATA"):
        return request.config.invocation_params.dir / named
    if not (beside := request.config.rootpath.parent / "shared" / "data").is_dir():
        pytest.skip("SSHDA_DATA does not name a folder of real data")
    return beside
