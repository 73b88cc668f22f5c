"""HTTP/1.1 on both sides of the proxy. It moves bytes and decides nothing about what the model sees."""
