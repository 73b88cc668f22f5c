"""One request on its way through: binding, arrival, and the rounds with the provider."""
