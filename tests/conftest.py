import pytest

from spacy_lottery.cli import main


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from tiny import save_encoder

    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def cli(capsys):
    """Run `spacy-lottery ARGS` in this process, check its exit code, and return its output."""

    def run(*args, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        assert (stop.value.code or 0) == code, out + err
        return out + err

    return run
