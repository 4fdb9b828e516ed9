"""Analyses that run outside the Streamlit script, and outlive it."""
