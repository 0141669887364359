"""What a method is built on: its base classes, its data, and the job that trains it."""
