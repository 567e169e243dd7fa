"""Readers for what people export, save or paste: chats, tickets, tables and text."""
