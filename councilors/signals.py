from django.dispatch import Signal

# Budgets belong to `discussions`, which this app cannot import, so it listens here. Sent before a
# paid call with `user`, `backends`, `backend`, `model` and `most`, the largest usage possible.
# A receiver raises `CouncilError` to forbid the call, or returns a function that takes the list
# of what each attempt really used.
paid_call_starting = Signal()
