from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("councilors", "0002_collection")]

    operations = [
        migrations.AddField("Councilor", "pending_base", models.TextField(blank=True)),
        migrations.AddField(
            "Councilor", "pending_avatar", models.CharField(blank=True, max_length=80)
        ),
        migrations.AddField("Councilor", "withdrawn", models.BooleanField(default=False)),
    ]
