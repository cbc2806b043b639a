"""The warehouse's paperwork: pick lists and packing slips."""
