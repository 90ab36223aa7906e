"""`python -m exactbayes`."""

from exactbayes.cli import program

if __name__ == "__main__":
    program()
