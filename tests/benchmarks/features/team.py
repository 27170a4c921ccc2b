"""Polls, comments, briefs and mail."""

from tests.benchmarks.features.bench import ADMIN, PATIENCE_SECONDS
from tests.benchmarks.harness import stored


def polls(bench, scale):
    """20 people who have given a view, and 150 comments"""
    pk, people = bench.fill("polled", 20 * scale, 150 * scale)
    first, second = bench.fill("undecided", 2)
    page, api, prose = f"/d/{pk}/", f"discussions/{pk}", bench.inputs.prose
    bench.page("Ask them", f"/d/{first}/poll/", {"people": ", ".join(people)})
    bench.api("Ask them", f"discussions/{second}/poll", {"people": people})
    view = {"option": "Hold", "confidence": 60, "reason": prose(2)}
    bench.page("Give a view", f"{page}poll/view/", view)
    bench.api("Give a view", f"{api}/stances", view | {"option": "Cut"})
    mentions = " ".join(f"@{name}" for name in people[: 2 * scale])
    bench.page("Comment, mentioning 2", f"{page}comments/", {"text": f"{mentions} {prose(2)}"})
    bench.api("Comment, mentioning 2", f"{api}/comments", {"text": f"{mentions} {prose(2)}"})
    bench.command("Read it all", "history", pk, "--json")
    bench.page("Read it all", page)
    bench.page("Read it all", f"/admin/decisions/comment/in/{pk}/")
    bench.api("Read it all", api)
    bench.page("Refresh an open page", f"{page}team/")
    bench.page("Export as HTML", f"{page}download.html")
    newest = stored(bench.site.home, "SELECT id FROM decisions_comment ORDER BY id DESC")
    ticked = "&".join(f"comments={row['id']}" for row in newest[: 10 * scale])
    bench.page("The form to reconvene with 10", f"{page}reconvene/?{ticked}")
    bench.api("Close", f"{api}/poll/close", {})
    bench.page("Ask before deleting", f"{ADMIN}{pk}/delete/")
    bench.api("Delete", api, method="DELETE")


def briefs(bench, scale):
    """20 people's views, and a reason of 25 words, in several scripts"""
    pk, _ = bench.fill("polled", 20 * scale, 0)
    api = f"discussions/{pk}"
    for interface in ("portal", "API"):
        # A brief that has changed cannot be answered from any cache.
        reason = " ".join(bench.inputs.prose(2) for _ in range(scale))
        bench.api(None, f"{api}/decision", {"option": "Raise", "reason": reason}, "PUT")
        for name, suffix in {"PDF": "pdf", "Word": "docx"}.items():
            if interface == "portal":
                bench.page(name, f"/d/{pk}/brief.{suffix}")
            else:
                bench.api(name, f"{api}/brief?format={suffix}")
    bench.page("Its page", f"/d/{pk}/brief/")


def mail(bench, scale):
    """20 people"""
    people = [f"{bench.tag}-{n}" for n in range(2 if bench.is_trial else 20 * scale)]
    bench.fill("with_mail", people)
    [pk], goal = bench.fill("undecided", 1), len(bench.mail.mails) + len(people)
    with bench.serving("Ask them, and deliver it", "API"):
        bench.api(None, f"discussions/{pk}/poll", {"people": people})
        bench.loopback.wait_for(lambda: len(bench.mail.mails) >= goal, PATIENCE_SECONDS)


GROUPS = (polls, briefs, mail)
