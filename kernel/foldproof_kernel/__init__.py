"""Every decision that foldproof makes, as pure functions in the checked subset."""
