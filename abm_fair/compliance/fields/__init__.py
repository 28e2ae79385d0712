"""Finding which attribute each field of a user's data records."""
