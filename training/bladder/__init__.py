"""Training the bladder model, without labels."""
