"""Times the tuned paths against plain ones. Only collecting needs the emulator."""
