"""What people add to a discussion: their views, comments, the decision and its outcome."""
