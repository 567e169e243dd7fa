"""The dashboard: one Streamlit script for each screen, and the parts that they share."""
