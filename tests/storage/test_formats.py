import re

from tests.samples import ROOT


def test_stored_names_and_versions_are_those_of_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "workflow").rglob("*.py"))
    manual = (ROOT / "docs/formats.md").read_text()
    rows = re.findall(r"\| `(contrastlab\.\w+)` \| (.+) \|", manual)
    listed = [(name, version) for name, cell in rows for version in re.findall(r"\d+", cell)]
    assert sorted(re.findall(r'Format\("(.*)", (\d+)\)', source)) == sorted(listed)
