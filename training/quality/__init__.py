"""The network that tells H&E, IHC and everything else apart."""
