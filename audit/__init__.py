"""The audit log: who signed in, and who changed, shared, exported, deleted or read what."""
