"""Rule train_decoder."""

from pathlib import Path

from contrastlab.cswm.decoding import DECODER, train_decoder
from contrastlab.cswm.model_file import load_model
from contrastlab.episodes.store import read_episodes
from contrastlab.settings.jobs import DecoderJob
from contrastlab.settings.sections import Device
from contrastlab.steps.entry import run
from contrastlab.training.device import choose_device
from contrastlab.training.record import Record, write_record
from contrastlab.training.weights import save_weights


def main(
    job: DecoderJob, model: Path, episodes: Path, seed: int, device: Device, threads: int, out: Path
) -> None:
    """Train a decoder on a frozen model's codes, into the folder `out`."""
    chosen = choose_device(device, threads)
    record, frozen = Record(chosen), load_model(model).to(chosen)
    decoder, fit = train_decoder(frozen, read_episodes(episodes), job, seed)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed, **record.finish()}
    write_record(out, facts, {"reconstruction": fit})
    save_weights(out / "decoder.pt", DECODER, decoder)


if __name__ == "__main__":
    run(main)
