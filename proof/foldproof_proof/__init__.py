"""The theorems about the kernel, and the runner that proves them."""
