"""Reading a client's request: its fields, its messages and who they are."""
