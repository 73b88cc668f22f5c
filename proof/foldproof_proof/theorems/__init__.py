"""The theorems. Each public function here that returns None is one; the other functions are their vocabulary."""
