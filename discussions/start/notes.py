"""Text that a form offers as a source. What is sent is what the form showed, with any edits."""

from dataclasses import dataclass

from django.http import QueryDict

from councillib.documents.files import Upload

MOST_ROWS = 40


@dataclass(frozen=True)
class Note:
    # The name of the source that it becomes.
    name: str
    title: str
    text: str
    hint: str = ""

    @property
    def rows(self) -> int:
        """Sizes its box in browsers that cannot fit one to its text."""
        return min(sum(len(line) // 70 + 1 for line in self.text.split("\n")), MOST_ROWS)

    @property
    def upload(self) -> Upload:
        return self.name, self.text.encode()


def ticked(sent: QueryDict) -> list[Note]:
    """Returns the notes that were ticked, and that still have words in them."""
    texts = {name: sent.get(f"note:{name}", "") for name in sent.getlist("notes")}
    return [
        Note(name, name, "\n".join(text.splitlines()))
        for name, text in texts.items()
        if text.strip()
    ]
