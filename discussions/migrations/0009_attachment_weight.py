from typing import Any

from django.db import migrations, models


def weigh(apps: Any, editor: Any) -> None:
    apps.get_model("discussions", "Attachment").objects.update(weight=models.F("characters"))


class Migration(migrations.Migration):
    dependencies = [("discussions", "0008_evaluations")]

    operations = [
        migrations.AddField(
            model_name="attachment",
            name="weight",
            field=models.PositiveIntegerField(
                default=0, help_text="What its text counts for in limits."
            ),
        ),
        migrations.RunPython(weigh, migrations.RunPython.noop),
    ]
