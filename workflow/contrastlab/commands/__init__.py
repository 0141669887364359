"""The subcommands of `contrastlab`. Each is imported only when it is run."""
