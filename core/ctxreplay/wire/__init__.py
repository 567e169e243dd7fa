"""Providers' wire formats: messages, tools and usage as each API spells them, read and written."""
