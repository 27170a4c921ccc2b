"""The search index, which discussions/search.py fills.

Triggers only note which discussions have changed. SQLite drops a table's triggers when Django
rebuilds it, so a migration that does so must create them again; a test checks that they exist.
"""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

NOTE = "INSERT INTO discussions_search_due (discussion_id) VALUES ({});"
FORGET = "DELETE FROM discussions_search WHERE discussion_id = OLD.id;" + NOTE.format("OLD.id")
SETTLED = "WHEN (NEW.status <> 'running')"
TRIGGERS = {
    "search_discussion_added": ("INSERT ON discussions_discussion", "", NOTE.format("NEW.id")),
    "search_discussion_changed": (
        "UPDATE OF title, topic ON discussions_discussion",
        "",
        NOTE.format("NEW.id"),
    ),
    "search_discussion_deleted": ("DELETE ON discussions_discussion", "", FORGET),
    "search_turn_added": ("INSERT ON discussions_turn", SETTLED, NOTE.format("NEW.discussion_id")),
    "search_turn_changed": (
        "UPDATE OF text, status ON discussions_turn",
        SETTLED,
        NOTE.format("NEW.discussion_id"),
    ),
}

SQLITE = [
    "CREATE TABLE discussions_search_due (id integer PRIMARY KEY, discussion_id text NOT NULL)",
    "CREATE TABLE discussions_search (id integer PRIMARY KEY, discussion_id text NOT NULL UNIQUE)",
    "CREATE VIRTUAL TABLE discussions_search_words"
    " USING fts5(words, tokenize=ascii, detail=none, columnsize=0)",
    "CREATE TRIGGER search_entry_deleted AFTER DELETE ON discussions_search"
    " BEGIN DELETE FROM discussions_search_words WHERE rowid = OLD.id; END",
    *(
        f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW {condition} BEGIN {body} END"
        for name, (event, condition, body) in TRIGGERS.items()
    ),
]
POSTGRESQL = [
    "CREATE TABLE discussions_search_due (id bigserial PRIMARY KEY, discussion_id text NOT NULL)",
    "CREATE TABLE discussions_search (discussion_id text PRIMARY KEY, words tsvector NOT NULL)",
    "CREATE INDEX discussions_search_words ON discussions_search USING gin (words)",
    *(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN {body} RETURN NULL; END $$;"
        f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW {condition} EXECUTE FUNCTION {name}()"
        for name, (event, condition, body) in TRIGGERS.items()
    ),
]


def create(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in SQLITE if editor.connection.vendor == "sqlite" else POSTGRESQL:
        editor.execute(statement)
    editor.execute(
        "INSERT INTO discussions_search_due (discussion_id) SELECT id FROM discussions_discussion"
    )


def drop(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    sqlite = editor.connection.vendor == "sqlite"
    for name in TRIGGERS:
        editor.execute(f"DROP TRIGGER {name}" if sqlite else f"DROP FUNCTION {name} CASCADE")
    for suffix in ("_due", "", "_words"):
        editor.execute(f"DROP TABLE IF EXISTS discussions_search{suffix}")


class Migration(migrations.Migration):
    dependencies = [("discussions", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
