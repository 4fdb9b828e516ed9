"""The routes and the access guard that we add to Streamlit's server."""
