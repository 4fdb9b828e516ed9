"""The prostate paper: its stacked ensemble of tree features, and its own experiments."""
