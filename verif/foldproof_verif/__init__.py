"""Turns Python source in the checked subset into SMT-LIB2 and solves it."""
