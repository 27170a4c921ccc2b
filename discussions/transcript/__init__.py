"""The one shape, outline, wording and markup that every front end shows."""
