from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from councilsite.accounts.views.sign_in import admin_sign_in
from councilsite.metrics import metrics
from councilsite.views import healthz

admin.autodiscover()

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("api/v1/", include("councilsite.api.urls")),
    path("councilors/", include("councilors.urls")),
    path("settings/audit/", include("audit.urls")),
    path("settings/usage/", include("billing.urls")),
    path("settings/tools/", include("tool_servers.urls")),
    path("settings/", include("settings_app.urls")),
    path("accounts/", include("councilsite.accounts.urls")),
    path("admin/login/", admin_sign_in),
    path("admin/password_change/", RedirectView.as_view(pattern_name="accounts:password")),
    path("admin/", admin.site.urls),
    path("", include("decisions.urls")),
    path("", include("discussions.urls")),
]
