from django.urls import path

from settings_app.views import backends, privacy, site, welcome

app_name = "settings_app"

urlpatterns = [
    path("", backends.keys, name="keys"),
    path("keys/test/", backends.test_connection, name="test_connection"),
    path("keys/models/", backends.available_models, name="available_models"),
    path("model-options/", backends.model_options, name="model_options"),
    path("site/", site.site, name="site"),
    path("site/keys/", site.site_keys, name="site_keys"),
    path("site/connections/new/", site.connection, name="add_connection"),
    path("site/connections/<int:pk>/", site.connection, name="edit_connection"),
    path("site/connections/<int:pk>/delete/", site.delete_connection, name="delete_connection"),
    path("privacy/", privacy.overview, name="privacy"),
    path("privacy/addresses/<int:pk>/delete/", privacy.unmark, name="unmark"),
    path("privacy/site/", privacy.rule, name="site_rule"),
    path("privacy/groups/<int:pk>/", privacy.rule, name="group_rule"),
    path("welcome/", welcome.welcome, name="welcome"),
    path("welcome/download/", welcome.download, name="download"),
]
