"""The library of candidate edits. Each family scores all of its members against a screen, and builds only the best."""
