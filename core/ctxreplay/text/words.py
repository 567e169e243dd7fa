"""The content words of a text, stemmed, for matching one text to another."""
