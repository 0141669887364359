"""Keeps Snakemake from hanging at SIGTERM."""

import signal
import threading


def handle_sigterm_in_a_thread() -> None:
    """Snakemake's handler takes its scheduler's lock, which the code it interrupts may hold."""
    handler = signal.getsignal(signal.SIGTERM)
    if callable(handler) and threading.current_thread() is threading.main_thread():
        signal.signal(
            signal.SIGTERM,
            lambda *told: threading.Thread(target=handler, args=told, daemon=True).start(),
        )
