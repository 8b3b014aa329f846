"""The checks of scripts/lint.sh that need more than a command line. They run from the repository's root."""
