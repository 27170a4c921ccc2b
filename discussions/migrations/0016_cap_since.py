from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("discussions", "0015_seat_tool_servers"),
    ]

    operations = [
        migrations.AddField(
            model_name="discussion",
            name="cap_since",
            field=models.DateTimeField(
                blank=True,
                help_text="When its cap began to count, if before the last resume.",
                null=True,
            ),
        ),
    ]
