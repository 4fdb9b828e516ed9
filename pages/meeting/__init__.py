"""Saved views, meetings and presenter mode."""
