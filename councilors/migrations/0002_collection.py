from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("councilors", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Source", "councilors_source"),
        migrations.RenameModel("Source", "Collection"),
        migrations.RemoveConstraint("Councilor", "one_slug_per_source"),
        migrations.RenameField("Councilor", "source", "collection"),
        migrations.AddConstraint(
            "Councilor",
            models.UniqueConstraint("collection", "slug", name="one_slug_per_collection"),
        ),
        migrations.RenameField("Councilor", "draft", "pending_edit"),
    ]
