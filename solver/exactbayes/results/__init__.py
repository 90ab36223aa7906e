"""What a query returns, as plain values that know nothing of how they were found or will be shown."""
