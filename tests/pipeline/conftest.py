import pytest
from driving import FISH, User


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.fixture
def trained(user):
    """A user whose live model is k=5 on the bream and smelt."""
    user.runs("ingest", FISH, "--id", "fish_id")
    user.runs("train", "--k", 5)
    return user
