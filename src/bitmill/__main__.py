"""The entry point of `bitmill` and of `python -m bitmill`: it prepares the process before anything is imported."""

import gc

from bitmill.signals import signal

_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000


def main() -> None:
    """Run the command."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for compiled code
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    from bitmill.cli.main import run_command

    run_command()


if __name__ == "__main__":
    main()
