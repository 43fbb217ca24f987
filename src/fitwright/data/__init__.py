"""From a user's file or frame to arrays: read, type, split, encode."""
