"""Samples to try: those that install with the product, and real ones to download."""
