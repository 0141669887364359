"""Fetching an agent, from a server on this machine."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from contrastlab.config.games import PUBLISHED_AGENTS
from contrastlab.data.atari.agent import AGENT, Agent
from contrastlab.data.atari.published import download_agent
from contrastlab.errors import ContrastlabError
from contrastlab.storage.weights import save_weights
from tests.builds import run_in_process
from tests.samples import build_of


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It serves an untrained agent, which stands in for the published one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (file := tmp_path / "mirror" / PUBLISHED_AGENTS["pong"].path).parent.mkdir(parents=True)
    save_weights(file, AGENT, Agent(6))
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    monkeypatch.setitem(PUBLISHED_AGENTS, "pong", PUBLISHED_AGENTS["pong"]._replace(sha256=sha256))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.file, server.url = file, f"http://127.0.0.1:{server.server_port}/"
        yield server
        server.shutdown()


def test_fetched_agent_plays_the_runs_of_the_same_file_given_by_hand(server):
    settings = {"games": "pong", "pictures": False, "agents_url": server.url}
    fetching = build_of(full_atari={"policy": "published"}, **settings)
    by_hand = build_of(full_atari={"checkpoints": {"pong": server.file}}, **settings)
    assert fetching.outputs["table3"].rows == by_hand.outputs["table3"].rows
    run_in_process(fetching, next(path for path in fetching.graph.jobs if "shards/0" in path))
    [agent] = Path("results/agents").glob("pong-*/published.pt")
    assert agent.read_bytes() == server.file.read_bytes()


def test_another_file_and_no_answer_are_named_and_nothing_is_stored(server, tmp_path):
    server.file.write_text("<html>Please log in</html>")
    with pytest.raises(ContrastlabError, match="not the published agent, by its SHA-256"):
        download_agent("pong", server.url, tmp_path / "agent.pt")
    server.shutdown()
    server.server_close()
    with pytest.raises(ContrastlabError, match=r"offline.*full_atari\.checkpoints\.pong"):
        download_agent("pong", server.url, tmp_path / "agent.pt")
    assert not (tmp_path / "agent.pt").exists()


def test_published_agents_count_as_the_papers_settings():
    build = build_of("paper", games="pong", full_atari={"policy": "published"})
    assert all(row.at_scale for row in build.output("table3").rows)
