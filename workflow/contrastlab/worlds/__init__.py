"""Atari, the policies that play its warm-up, and the collection of episodes."""
