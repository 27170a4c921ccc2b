"""Hands charges and allowances over to the billing app."""

from django.db import migrations

CHARGES = """
INSERT INTO billing_charge (
    owner_id, discussion_id, lease, purpose, state, at, backend, model, on_site_key,
    input_tokens, output_tokens, cost, counted
)
SELECT
    owner_id, COALESCE(discussion_id, ''), '',
    CASE WHEN id IN (SELECT charge_id FROM discussions_infographic)
        THEN 'infographic' ELSE 'turn' END,
    'settled', at, backend, model, on_site_key, input_tokens, output_tokens, cost, counted
FROM discussions_charge ORDER BY id
"""
ALLOWANCES = """
INSERT INTO billing_allowance (
    user_id, monthly_budget, discussion_cap, max_running, unknown_price, storage_megabytes
)
SELECT user_id, monthly_budget, discussion_cap, max_running, unknown_price, 500
FROM discussions_allowance ORDER BY id
"""


class Migration(migrations.Migration):
    dependencies = [("billing", "0001_initial"), ("discussions", "0002_search")]
    operations = [
        migrations.RunSQL([CHARGES, ALLOWANCES]),
        migrations.RemoveField("infographic", "charge"),
        migrations.RemoveField("turn", "reserved"),
        migrations.DeleteModel("Allowance"),
        migrations.DeleteModel("Charge"),
    ]
