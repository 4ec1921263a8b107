"""`python -m gcade`."""

from gcade.cli import main

main()
