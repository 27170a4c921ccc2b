from django.contrib import admin
from django.urls import include, path

from councilsite.views import healthz

admin.autodiscover()

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("accounts/", include("councilsite.accounts.urls")),
    path("admin/", admin.site.urls),
]
