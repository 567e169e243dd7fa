"""Policy files: parsing and writing them, the presets, and policies saved in the store."""
