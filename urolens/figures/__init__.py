"""Figures that the dashboard and the exports share. Free of Streamlit."""
