from tests.councilsite.api.conftest import refusal
from tests.discussions.exports import samples


def test_from_sharing_to_a_view_and_a_comment(api, other):
    discussion = samples.verdict(api.user)
    at = f"discussions/{discussion.pk}"
    assert api.post(f"{at}/shares", {"user": "stranger", "access": "read"}).status_code == 201
    assert refusal(other.post(f"{at}/comments", {"text": "No."})) == (403, "forbidden")
    assert (
        api.post(f"{at}/poll", {"people": ["stranger"], "options": ["a", "b"]}).status_code == 201
    )
    assert other.get(at).json()["summary"] is None
    assert refusal(other.get(f"{at}/events")) == (403, "blind")
    assert refusal(other.post(f"{at}/stances", {"option": "c", "confidence": 5})) == (
        422,
        "invalid",
    )

    view = {"option": "B", "confidence": 70, "reason": "Cheaper."}
    assert other.post(f"{at}/stances", view).status_code == 201
    for _ in range(2):
        assert other.post(f"{at}/comments", {"text": "No."}, key="once").status_code == 201
    export = api.get(at).json()
    assert [each["option"] for each in export["poll"]["stances"]] == ["b"]
    assert [each["text"] for each in export["comments"]] == ["No."]
    assert other.get(at).json()["summary"] == samples.VERDICT
    assert refusal(other.post(f"{at}/follow-ups", {"topic": "More?"})) == (403, "forbidden")


def test_a_whole_number_may_be_written_with_a_point(api):
    assert api.post("notifications/read", {"through": 2.0}).status_code == 204
    assert refusal(api.post("notifications/read", {"through": 2.5})) == (422, "invalid")


def test_the_reference_states_which_fields_cannot_be_empty(api):
    paths = api.get("openapi.json").json()["paths"]

    def field(path, name, method="post"):
        body = paths[f"/api/v1/discussions/{{id}}/{path}"][method]["requestBody"]
        return body["content"]["application/json"]["schema"]["properties"][name]

    assert field("comments", "text")["minLength"] == 1
    assert field("stances", "option")["minLength"] == 1
    assert field("decision", "option", "put")["minLength"] == 1
    assert field("poll", "people")["minItems"] == 1


def test_only_the_owner_shares_and_asks(api, other):
    at = f"discussions/{samples.stored(api.user).pk}"
    api.post(f"{at}/shares", {"user": None, "access": "take_part"})
    assert refusal(other.post(f"{at}/poll", {"people": ["stranger"]})) == (403, "forbidden")
    assert refusal(other.post(f"{at}/shares", {"user": None, "access": "none"})) == (
        403,
        "forbidden",
    )
    assert refusal(api.post(f"{at}/poll", {"people": ["nobody"]})) == (422, "invalid")
