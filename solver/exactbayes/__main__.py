"""`python -m exactbayes`."""

from exactbayes.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
