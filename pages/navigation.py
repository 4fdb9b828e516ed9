import streamlit as st

st.title("UroLens")
