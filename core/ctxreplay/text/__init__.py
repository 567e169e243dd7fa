"""Text processing that knows nothing of logs: decoding, JSON, dates, literals, search, wording."""
