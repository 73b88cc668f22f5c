"""`foldproof run`: start a coding agent so that its requests pass through the proxy."""
