"""Models and their losses. base.py has the interface that they all implement."""
