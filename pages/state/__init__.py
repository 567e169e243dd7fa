"""The dashboard's state: the view in the URL, its cache, and audit logging."""
