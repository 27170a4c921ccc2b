from typing import Any

from django.db import migrations


def move_to_members(apps: Any, schema_editor: Any) -> None:
    """Staff now choose who is in a group, so a group's permissions become its members' own."""
    groups = apps.get_model("auth", "Group").objects.using(schema_editor.connection.alias)
    for group in groups.exclude(permissions=None):
        for member in group.user_set.all():
            member.user_permissions.add(*group.permissions.all())
        group.permissions.clear()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_submission"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [migrations.RunPython(move_to_members, migrations.RunPython.noop)]
