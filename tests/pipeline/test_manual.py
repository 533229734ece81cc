"""The manual's examples run as written. Blocks marked `bash` start servers, and have tests of their own."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from driving import ROOT

from knnbatch import Workspace
from knnbatch.cli import COMMANDS
from knnbatch.section import Section
from knnbatch.settings import Settings
from knnbatch.store.views import VIEWS

STORY = [ROOT / "README.md", *(ROOT / "docs" / f"{page}.md" for page in ("first-run", "checking", "nightly"))]
PAGES = [*STORY, *sorted(set((ROOT / "docs").glob("*.md")) - set(STORY))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
    assert found
    return found


def test_the_examples_run(tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment |= {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in (["sh", "-ec", "".join(blocks("sh"))], [sys.executable, "-c", "".join(blocks("python"))]):
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr[-2000:]
    with Workspace(tmp_path / "lake").connect() as views:
        assert all(views.sql(query).fetchall() for query in blocks("sql"))


@pytest.mark.parametrize("text", blocks("toml"))
def test_the_example_settings_are_valid(text):
    assert Settings.model_validate(tomllib.loads(text)) != Settings()


def test_every_command_view_and_setting_is_in_the_manual():
    keys = {key for section in (Settings, *Section.__subclasses__()) for key in section.model_fields}
    names = [command.__name__ for command in COMMANDS] + [view for view in VIEWS if "." not in view]
    code = " ".join(re.findall(r"```.*?```|`.*?`", MANUAL, re.DOTALL))
    assert [name for name in (*names, *keys) if not re.search(rf"\b{name}\b", code)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
