"""`tidy`: finding what has gone bad in a memory."""
