"""`python -m knnbatch`."""

from knnbatch.cli import main

main()
