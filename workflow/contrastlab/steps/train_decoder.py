"""Rule train_decoder."""

from pathlib import Path

from contrastlab.config.sections import Device
from contrastlab.cswm.decoding import DECODER, train_decoder
from contrastlab.data.reader import read_episodes
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.settings.jobs import DecoderSpec
from contrastlab.steps.entry import run
from contrastlab.storage.run_record import RunRecord, write_record
from contrastlab.storage.weights import save_weights
from contrastlab.training.device import choose_device


def main(
    job: DecoderSpec,
    model: Path,
    episodes: Path,
    seed: int,
    device: Device,
    threads: int,
    out: Path,
) -> None:
    """Train a decoder on a frozen model's codes, into the folder `out`."""
    chosen = choose_device(device, threads)
    record, frozen = RunRecord(chosen), load_model(model).to(chosen)
    decoder, fit = train_decoder(frozen, read_episodes(episodes), job, seed)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed, **record.finish()}
    write_record(out, facts, {"reconstruction": fit})
    save_weights(out / "decoder.pt", DECODER, decoder)


if __name__ == "__main__":
    run(main)
