"""What each query means, in tasks and distributions."""
