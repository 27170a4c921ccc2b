"""Makes the admin name the zone of each time that it shows."""

from councillib.views import TIME_FORMATS

DATETIME_FORMAT = TIME_FORMATS["time"]
