from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_sign_on"),
    ]

    operations = [
        migrations.AddField(
            model_name="keptgroup",
            name="follows",
            field=models.JSONField(default=list),
        ),
    ]
