"""`python -m ctxreplay`."""

from ctxreplay.cli import main

main()
