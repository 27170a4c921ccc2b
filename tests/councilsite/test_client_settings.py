"""A command that works through a server has its own list of apps, which must follow the site's."""

from pathlib import Path

from django.apps import apps

from councilsite import client_settings

ROOT = Path(client_settings.__file__).parents[1]


def below_the_site():
    return [
        app
        for app in apps.get_app_configs()
        if Path(app.path).parent == ROOT and app.name != "councilsite"
    ]


def test_it_has_every_app_that_a_command_may_import():
    assert {app.name for app in below_the_site()} <= set(client_settings.INSTALLED_APPS)


def test_it_has_every_app_that_their_models_refer_to():
    fields = (
        field
        for app in below_the_site()
        for model in app.get_models()
        for field in (*model._meta.fields, *model._meta.many_to_many)
    )
    needed = {field.related_model._meta.app_config.name for field in fields if field.is_relation}
    assert "django.contrib.auth" in needed
    assert needed <= set(client_settings.INSTALLED_APPS)
