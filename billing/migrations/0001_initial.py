import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Allowance',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('monthly_budget', models.DecimalField(blank=True, decimal_places=2, default=20, help_text="Dollars a calendar month on the site's keys. Empty is no limit.", max_digits=10, null=True, validators=[django.core.validators.MinValueValidator(0)])),
                ('discussion_cap', models.DecimalField(blank=True, decimal_places=2, default=5, help_text='Dollars after which a discussion stops until it is resumed. Empty is no limit.', max_digits=10, null=True, validators=[django.core.validators.MinValueValidator(0)], verbose_name='cap on a discussion')),
                ('max_running', models.PositiveSmallIntegerField(blank=True, default=3, help_text='Further ones wait their turn. Empty is no limit.', null=True, validators=[django.core.validators.MinValueValidator(1)], verbose_name='discussions at once')),
                ('storage_megabytes', models.PositiveIntegerField(blank=True, default=500, help_text='Megabytes of sources that one person may keep. Empty is no limit.', null=True, verbose_name='storage')),
                ('unknown_price', models.DecimalField(decimal_places=2, default=10, help_text="Dollars that a million tokens count for when the model's price is unknown.", max_digits=10, validators=[django.core.validators.MinValueValidator(0)], verbose_name='rate for unknown prices')),
                ('user', models.OneToOneField(blank=True, help_text='Leave empty to set the limits for everyone who is not staff.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Charge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('discussion_id', models.CharField(blank=True, db_index=True, max_length=12)),
                ('lease', models.CharField(blank=True, help_text='Of the run that made the call.', max_length=32)),
                ('purpose', models.CharField(choices=[('turn', 'Turn'), ('infographic', 'Infographic'), ('councilor', 'Councilor'), ('test', 'Test')], default='turn', max_length=12)),
                ('state', models.CharField(choices=[('reserved', 'Reserved'), ('settled', 'Settled'), ('unbilled', 'Unbilled')], default='settled', max_length=8)),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('backend', models.TextField()),
                ('model', models.TextField()),
                ('on_site_key', models.BooleanField()),
                ('input_tokens', models.PositiveIntegerField()),
                ('output_tokens', models.PositiveIntegerField()),
                ('cost', models.DecimalField(blank=True, decimal_places=9, help_text='Empty if unknown.', max_digits=15, null=True)),
                ('counted', models.DecimalField(decimal_places=9, help_text='What it counts for against limits.', max_digits=15)),
                ('owner', models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'indexes': [models.Index(fields=['owner', 'at'], name='charges_by_person')],
            },
        ),
    ]
