from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def make_room_for_commenting(apps: Any, schema_editor: Any) -> None:
    """Moves "can take part" from level 2 to level 3."""
    apps.get_model("discussions", "Discussion").objects.filter(site_access=2).update(site_access=3)
    apps.get_model("discussions", "Share").objects.filter(access=2).update(access=3)


class Migration(migrations.Migration):
    dependencies = [
        ("discussions", "0011_shared_panels_and_casting"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="discussion",
            name="team_version",
            field=models.PositiveIntegerField(
                default=0,
                help_text="Raised by each view, comment or decision, for open pages to notice.",
            ),
        ),
        migrations.AlterField(
            model_name="discussion",
            name="site_access",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "No access"),
                    (1, "Can read"),
                    (2, "Can comment"),
                    (3, "Can take part"),
                ],
                default=0,
            ),
        ),
        migrations.AlterField(
            model_name="share",
            name="access",
            field=models.PositiveSmallIntegerField(
                choices=[(1, "Can read"), (2, "Can comment"), (3, "Can take part")], default=1
            ),
        ),
        migrations.CreateModel(
            name="Blindfold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "discussion",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blindfolds",
                        to="discussions.discussion",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("user", "discussion"), name="one_blindfold_each"
                    )
                ],
            },
        ),
        migrations.RunPython(make_room_for_commenting),
    ]
