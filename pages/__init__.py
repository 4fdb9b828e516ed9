"""The dashboard. All Streamlit UI is here."""
