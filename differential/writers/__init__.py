"""Has Python's table writers carry out seeded histories, and holds our answers against what they were given."""
