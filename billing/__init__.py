"""The ledger of calls to models, each person's limits, and the usage pages."""
