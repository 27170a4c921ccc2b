from django.db import migrations, models

import settings_app.models


class Migration(migrations.Migration):
    dependencies = [
        ("settings_app", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="sitesettings",
            name="default_mode",
            field=models.CharField(
                blank=True, choices=settings_app.models.mode_choices, max_length=20
            ),
        ),
    ]
