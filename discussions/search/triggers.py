"""The triggers that note which discussions the index must read again.

SQLite drops a table's triggers whenever Django rebuilds it, so they are made after each migration.
"""

from django.db import connection

WORDS_TABLE = "discussions_search_words"
NOTE = "INSERT INTO discussions_search_due (discussion_id) VALUES ({});"
FORGET = "DELETE FROM discussions_search WHERE discussion_id = OLD.id;" + NOTE.format("OLD.id")
SETTLED = "WHEN (NEW.status <> 'running')"
# Name: the event, the condition and the body.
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
STATEMENTS = {
    "sqlite": "CREATE TRIGGER IF NOT EXISTS {name} AFTER {event} FOR EACH ROW {condition}"
    " BEGIN {body} END",
    "postgresql": "CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql"
    " AS $$ BEGIN {body} RETURN NULL; END $$;"
    " CREATE OR REPLACE TRIGGER {name} AFTER {event} FOR EACH ROW {condition}"
    " EXECUTE FUNCTION {name}()",
}


def create_triggers() -> None:
    statement = STATEMENTS[connection.vendor]
    with connection.cursor() as cursor:
        for name, (event, condition, body) in TRIGGERS.items():
            cursor.execute(statement.format(name=name, event=event, condition=condition, body=body))
