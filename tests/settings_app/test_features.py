import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from billing.models import Charge
from settings_app.backends.catalog import Backends
from settings_app.backends.features import check_features
from tests.loopback import Answer
from tests.settings_app.test_checking import REMOTE, run

pytestmark = pytest.mark.django_db


def able(call):
    if call.tool_results:
        return f"The code is {call.tool_results[0]}."
    if call.tools:
        return Answer(tool_calls=[("look_up_code", {"locker": "7"})])
    return "Yellow." if call.messages[0].images else None


def test_every_ready_backend_is_tried_and_paid_for(loopback):
    loopback.use(*REMOTE)
    loopback.translates_tools = False
    loopback.script = able
    findings = json.loads(run("config", "test", "--full", "--json")[0])
    assert len(findings) == 5 * len(REMOTE)
    others = [(f["backend"], f["feature"], f["result"]) for f in findings if f["result"] != "works"]
    assert others == [("ollama", "caching", "not offered")]
    assert Charge.objects.filter(purpose=Charge.Purpose.TEST).count() == len(loopback.calls)


def test_it_costs_a_few_cents(loopback):
    loopback.use("anthropic")
    loopback.script = able
    assert 0.01 < check_features(Backends(None)).usage.cost < 0.03


def test_each_feature_can_fail(loopback):
    def unable(call):
        loopback.cache.known.clear()
        return "I would rather not."

    loopback.use("anthropic")
    loopback.script, output = unable, StringIO()
    with pytest.raises(CommandError) as caught:
        call_command("config", "test", "anthropic", "--full", stdout=output)
    features = ("tools", "structured answers", "images", "caching")
    assert ", ".join(f"{feature} on anthropic" for feature in features) in str(caught.value)
    assert "it said “I would rather not.”" in output.getvalue()


def test_a_backend_that_cannot_answer_is_asked_once(loopback):
    loopback.use("google")
    loopback.script = lambda call: Answer(refuse="no_credit")
    [finding] = check_features(Backends(None)).findings
    assert "no credit" in finding.detail
    assert len(loopback.calls) == 1


@pytest.mark.parametrize(
    ("args", "cause"), [([], "Name the backend"), (["--full"], "No backend is ready")]
)
def test_with_nothing_to_test_it_says_so(args, cause):
    with pytest.raises(CommandError, match=cause):
        run("config", "test", *args)
