import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("discussions", "0005_threads_by_reference")]
    operations = [
        migrations.RemoveField("attachment", "text"),
        migrations.RemoveField("attachment", "image"),
        migrations.RemoveField("attachment", "media_type"),
        migrations.AlterField(
            "attachment",
            "content",
            models.ForeignKey(
                "discussions.content", django.db.models.deletion.PROTECT, related_name="attachments"
            ),
        ),
        migrations.AddField(
            "attachment",
            "in_folder",
            models.BooleanField(default=False, help_text="Found in an attached folder."),
        ),
        migrations.AlterField(
            "attachment",
            "by_tool",
            models.BooleanField(default=False, help_text="Fetched by a councilor."),
        ),
        migrations.RemoveField("seat", "prompt"),
        migrations.RemoveField("discussion", "earlier"),
        migrations.RemoveField("discussion", "web_search"),
        migrations.RemoveField("discussion", "always_debate"),
        migrations.RemoveField("discussion", "cost_cap"),
    ]
