"""Editing a built wheel, proving the edit, and writing export lists for the next build."""
