"""All that knows an earlier stored format. Past here, only today's exists."""
