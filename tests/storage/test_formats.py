import re

from tests.samples import ROOT


def test_stored_names_and_versions_are_those_of_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "workflow").rglob("*.py"))
    manual = (ROOT / "docs/formats.md").read_text()
    listed = re.findall(r"\| `(contrastlab\.\w+)` \| (\d+) \|", manual)
    assert sorted(re.findall(r'Format\("(.*)", (\d+)\)', source)) == sorted(listed)
