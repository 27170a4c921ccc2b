from django.dispatch import Signal

# The library belongs to `councilors`, which this app cannot import, so it listens here. Sent with
# `ids` before they are saved as the default panel. A receiver raises `CouncilError` to refuse them.
default_panel_chosen = Signal()
