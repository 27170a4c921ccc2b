"""Which backends exist, whether they work, and which one a seat gets."""
