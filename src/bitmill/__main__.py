"""`python -m bitmill`."""

from bitmill.cli.main import main

main()
