"""The search: screens that propose edits, and one loop over an archive of fits."""
