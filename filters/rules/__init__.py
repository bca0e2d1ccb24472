"""Rules that people can read and edit, and how they are learned."""
