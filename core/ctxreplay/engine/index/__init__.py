"""What is worked out once for a session and shared by all its replays."""
