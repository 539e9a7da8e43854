"""What users hand over: `files` declares each input, and `checked` holds them once they fit the sales."""
