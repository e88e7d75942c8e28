"""The network, its losses and its decoding."""
