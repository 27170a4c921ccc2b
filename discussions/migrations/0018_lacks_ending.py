from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("discussions", "0017_interjectors"),
    ]

    operations = [
        migrations.AddField(
            model_name="armanswer",
            name="lacks_ending",
            field=models.BooleanField(
                default=False, help_text="The model is still to be asked for its closing line."
            ),
        ),
    ]
