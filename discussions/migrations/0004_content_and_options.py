import django.db.models.deletion
from django.db import migrations, models

import discussions.formats.registry

PROTECT = django.db.models.deletion.PROTECT


class Migration(migrations.Migration):
    dependencies = [("discussions", "0003_ledger")]
    operations = [
        migrations.CreateModel(
            "Content",
            [
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("size", models.PositiveBigIntegerField(help_text="Bytes stored.")),
                ("media_type", models.CharField(blank=True, max_length=40)),
                ("text", models.TextField(blank=True)),
                (
                    "sheets",
                    models.JSONField(
                        blank=True, default=list, help_text="Each one's name and its CSV."
                    ),
                ),
                ("image", models.BinaryField(default=b"")),
            ],
        ),
        migrations.AddField(
            "attachment",
            "content",
            models.ForeignKey(
                "discussions.content", PROTECT, null=True, related_name="attachments"
            ),
        ),
        migrations.AddField(
            "seat",
            "character",
            models.ForeignKey(
                "discussions.content",
                PROTECT,
                null=True,
                blank=True,
                related_name="seats",
                help_text="The prompt. An imported discussion recorded none.",
            ),
        ),
        migrations.AddField(
            "seat",
            "councilor_ref",
            models.TextField(blank=True, help_text="What finds the councilor again."),
        ),
        migrations.AddField("seat", "effort", models.CharField(blank=True, max_length=8)),
        migrations.AlterField("seat", "role", models.CharField(default="councilor", max_length=20)),
        migrations.AddField(
            "turn",
            "outdated",
            models.JSONField(
                blank=True,
                default=dict,
                help_text="What it said before a retry, until it is rewritten.",
            ),
        ),
        migrations.AddField(
            "discussion", "stored_options", models.JSONField(blank=True, default=dict)
        ),
        migrations.AddField(
            "discussion",
            "trusted",
            models.BooleanField(
                default=False,
                help_text="Begun by a command, so its links may reach private addresses.",
            ),
        ),
        migrations.AddField(
            "discussion",
            "access_version",
            models.PositiveIntegerField(
                default=0, help_text="Raised when its sharing changes, for open pages to notice."
            ),
        ),
        migrations.AddField(
            "discussion",
            "skipped_seats",
            models.JSONField(
                blank=True,
                default=list,
                help_text="Numbers of the seats that this run goes on without.",
            ),
        ),
        migrations.AddField(
            "discussion",
            "recoveries",
            models.PositiveSmallIntegerField(
                default=0,
                help_text="How often this run has been taken over from a process that died.",
            ),
        ),
        migrations.AlterField(
            "discussion",
            "mode",
            models.CharField(
                choices=discussions.formats.registry.mode_choices, default="freeform", max_length=20
            ),
        ),
        migrations.AlterField(
            "discussion",
            "rounds",
            models.PositiveSmallIntegerField(
                default=2, help_text="With any that interjections added."
            ),
        ),
        migrations.AlterField(
            "discussion",
            "wants_infographic",
            models.BooleanField(default=False, help_text="Until it has been ordered."),
        ),
    ]
