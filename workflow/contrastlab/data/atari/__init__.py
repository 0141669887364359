"""The Atari emulator, its three collectors, and the A3C agent that plays a warm-up."""
