"""Decides which requests are withheld because they could change something on the site.

A request is judged by what it says itself (`writes`) and by the control that caused it (`controls`).

- A GET is sent unless it shows that it acts.
- A POST that the page makes by itself is sent, as it is for any visitor, unless it shows that it destroys.
- A message on a WebSocket is judged as a POST of it would be.
- A POST that an action caused needs evidence that it reads. With none it is *unclear*, and `fetch.write_guard` decides.
"""

import re
from collections.abc import Iterator
from enum import StrEnum

import orjson

from statewarc.model.actions import TYPING, Action, Event
from statewarc.model.captures import Cause, Purpose, Reply
from statewarc.model.http import Request
from statewarc.model.media_types import STATIC_SUFFIXES
from statewarc.model.sockets import OPENED, last_turn, parse_heard
from statewarc.model.urls import normalise, path_of, suffix_of, without_fragment
from statewarc.rules import controls, messages
from statewarc.rules.labels.meaning import Meaning, meaning_of_label
from statewarc.rules.labels.operations import Verb, verb_of
from statewarc.rules.writes import READING_METHODS, ParsedRequest
from statewarc.text.words import words


class Harm(StrEnum):
    """Why a request is taken for a write, as the fixed phrase that reports group by."""

    PUT = "PUT request"
    PATCH = "PATCH request"
    DELETE = "DELETE request"
    OTHER_METHOD = "method that may write"
    MUTATION = "GraphQL mutation"
    LOGS_OUT = "would log out"
    DELETES = "would delete"
    WRITING_NAME = "operation that writes"
    BEHIND_ACT = "POST behind an act"
    TYPED_TEXT = "POST of typed text"
    TYPED_TEXT_IN_URL = "typed text in a URL"
    CSRF_TOKEN = "link with a CSRF token"

    TOKEN = "link with a token"
    ACTING_LINK = "link that may act on a record"
    EDITOR = "editor or administration page"
    FORM = "POST form"
    SUSPECT = "POST that may change a record"
    UNCLEAR = "unclear POST with a login"
    ACKNOWLEDGED = "POST like one that was only acknowledged"


UNSURE = frozenset(
    {Harm.TOKEN, Harm.ACTING_LINK, Harm.EDITOR, Harm.FORM, Harm.SUSPECT, Harm.UNCLEAR, Harm.ACKNOWLEDGED}
)
"""The reasons that rest on a lack of evidence. A read can be among the requests withheld for them."""

_BY_METHOD = {"PUT": Harm.PUT, "PATCH": Harm.PATCH, "DELETE": Harm.DELETE}
_BY_MEANING = {Meaning.LOG_OUT: Harm.LOGS_OUT, Meaning.DELETE: Harm.DELETES}
_MAX_WORDS_ON_LINK = 3
"""The most words that a link can have and still delete. One with more is a headline."""
_ADMINISTRATION = re.compile(r"[/_-]admin(?:istrator)?(?:/|$)", re.IGNORECASE)
_EDITOR = re.compile(r"(?:\w+[-_](?=\w+\.))?(?:edit|new|create|compose)(?:\.\w+)?", re.IGNORECASE)

_MAX_ACKNOWLEDGEMENT_BYTES = 200
_ACKNOWLEDGEMENT = re.compile(
    r"\W*(?:ok|true|done|success\w*|saved|updated|gespeichert|erledigt|guardado|hecho|enregistré|salv(?:at)?o|готово"
    r"|сохранено|\w{,4}(?:成功|完了)|-?[01]?)\W*",
    re.IGNORECASE,
)
_STATUS_FIELD = re.compile(r"ok|status|success|result|state|code|message|msg|err\w*|id|jsonrpc|data", re.IGNORECASE)
_MAX_WORDS_IN_STATUS = 5


def reason_to_withhold(
    request: Request, cause: Cause, *, logged_in: bool = False, like_own_call: bool = False
) -> Harm | None:
    """Why the request should not be sent, or None. `like_own_call` says that the page made such a call by itself."""
    parsed = ParsedRequest(request)
    method = parsed.method
    if method not in READING_METHODS and method != "POST":
        return _BY_METHOD.get(method, Harm.OTHER_METHOD)
    if parsed.is_graphql_mutation:
        return Harm.MUTATION
    if method != "POST" and cause.purpose is Purpose.RESOURCE and suffix_of(request.url) in STATIC_SUFFIXES:
        return None
    action = controls.deciding_action(cause.actions)
    meaning = _meaning_behind(parsed, cause, action)
    if harm := _BY_MEANING.get(max(parsed.command, meaning)):
        return harm
    if method != "POST":
        return _harm_of_get(parsed, cause, action, meaning) or (
            _harm_to_account(parsed, cause, action) if logged_in else None
        )
    sure = _sure_harm_of_post(parsed, cause, action, logged_in)
    return sure or _unsure_harm_of_post(parsed, cause, action, logged_in, like_own_call)


def _meaning_behind(parsed: ParsedRequest, cause: Cause, action: Action | None) -> Meaning:
    if action and not (parsed.request.method == "GET" and _target_of(action, cause) == parsed.request.url):
        return controls.meaning_of(action)
    label = action.label if action else cause.label
    meaning = meaning_of_label(label, controls.MAX_WORDS_ON_OTHERS)
    if meaning is Meaning.DELETE:  # Manuals label their pages "DELETE", so such a link must also point at a record.
        terse = meaning_of_label(label, _MAX_WORDS_ON_LINK) is meaning
        return meaning if terse and parsed.names_a_record else Meaning.UNKNOWN
    return meaning


def _target_of(action: Action, cause: Cause) -> str | None:
    target = normalise(action.attribute("href"), cause.via) if action.attribute("href").partition("#")[0] else None
    return target and without_fragment(target)


def _is_seed_or_reload(request: Request, cause: Cause) -> bool:
    return without_fragment(cause.via) in ("", request.url)


# GET


def _harm_of_get(parsed: ParsedRequest, cause: Cause, action: Action | None, meaning: Meaning) -> Harm | None:
    request = parsed.request
    sent = [each for each in _notes(cause) if parsed.carries(each.value)]
    if sent and (parsed.verb >= Verb.MAY_WRITE or not all(map(controls.is_one_line, sent))):
        return Harm.TYPED_TEXT_IN_URL
    is_link = cause.purpose is Purpose.PAGE or (action and _target_of(action, cause) == request.url)
    if not (is_link or action) or _is_seed_or_reload(request, cause):
        return None
    if is_link and parsed.has_csrf_token:
        return Harm.CSRF_TOKEN
    # A token in a pager is a cursor, and one that the page's own address has is a key to the site.
    if is_link and meaning is not Meaning.READ and parsed.tokens:
        return Harm.TOKEN if parsed.tokens - ParsedRequest(Request(cause.via)).tokens else None
    if parsed.link_verb is Verb.DELETE:
        return Harm.DELETES
    # "/vote/7" may be the page about a vote, so the less the name says, the more the control must.
    if parsed.is_signed and (meaning is Meaning.ACT or parsed.link_verb >= Verb.MAY_WRITE):
        return Harm.TOKEN
    is_icon = controls.is_icon(action.label if action else cause.label) and (parsed.fields or parsed.follows_record)
    needed = Verb.MAY_WRITE if meaning is Meaning.ACT else Verb.MARK if is_icon else Verb.WRITE
    return Harm.ACTING_LINK if parsed.link_verb >= needed else None


def _shows_more(action: Action) -> bool:
    return controls.searches(action) or controls.turns_page(action) or controls.reveals(action)


def _harm_to_account(parsed: ParsedRequest, cause: Cause, action: Action | None) -> Harm | None:
    """The further reasons to withhold a GET when the crawl has a login."""
    if action and parsed.has_csrf_token and not (parsed.verb.reads or _shows_more(action)):
        return Harm.TOKEN
    # Merely opening an editor can lock a document or create a draft.
    if cause.purpose is not Purpose.PAGE or _is_seed_or_reload(parsed.request, cause):
        return None
    enters = _ADMINISTRATION.search(path_of(parsed.request.url)) and not _ADMINISTRATION.search(path_of(cause.via))
    return Harm.EDITOR if enters or any(map(_EDITOR.fullmatch, (parsed.path_operation, *parsed.operations))) else None


# POST


def _notes(cause: Cause) -> list[Action]:
    """The actions that typed into a field which does not call itself a search."""
    return [each for each in cause.typed if not controls.searches(each)]


def _notes_sent(parsed: ParsedRequest, cause: Cause, action: Action | None) -> Iterator[Action]:
    """The notes whose text the POST holds, or may hold in a form that we cannot read."""
    if action and action.event in TYPING and not controls.searches(action):
        yield action
    for note in _notes(cause):
        if parsed.carries(note.value) or (
            not controls.is_one_line(note) and not parsed.verb.reads and parsed.is_opaque
        ):
            yield note


def _is_query(parsed: ParsedRequest, note: Action) -> bool:
    """Whether the POST shows the text to be a search, by its name or by the field that holds the text."""
    is_in_query_field = note.value in parsed.selections and not note.value.isdecimal()
    searches = parsed.verb is Verb.READ or (parsed.verb < Verb.READ and is_in_query_field)
    return searches and controls.is_one_line(note) and not parsed.holds_personal_data


def _sure_harm_of_post(parsed: ParsedRequest, cause: Cause, action: Action | None, logged_in: bool) -> Harm | None:
    if parsed.verb is Verb.DELETE:
        return Harm.DELETES
    reads = parsed.verb is Verb.READ or (parsed.verb is Verb.MAY_READ and parsed.selections)
    if action and not reads and controls.meaning_of(action) is Meaning.ACT:
        return Harm.BEHIND_ACT
    if not all(_is_query(parsed, each) for each in _notes_sent(parsed, cause, action)):
        return Harm.TYPED_TEXT
    writes = parsed.verb is Verb.WRITE or (parsed.verb is Verb.MARK and parsed.records)
    return Harm.WRITING_NAME if writes and (action or logged_in) else None


def _unsure_harm_of_post(
    parsed: ParsedRequest, cause: Cause, action: Action | None, logged_in: bool, like_own_call: bool
) -> Harm | None:
    if cause.purpose is Purpose.PAGE or (action and action.attribute("form-method").lower() == "post"):
        reads = parsed.verb.reads or (action and (controls.searches(action) or controls.turns_page(action)))
        return None if reads and not parsed.holds_personal_data else Harm.FORM
    if parsed.verb.reads:
        return None
    if logged_in and parsed.sets_value:  # Pages save an account's preferences by themselves.
        return Harm.SUSPECT
    if action and parsed.has_writing_value and not _shows_more(action):
        return Harm.SUSPECT
    return None if action is None or like_own_call else _harm_by_control(parsed, cause, action, logged_in)


def _harm_by_control(parsed: ParsedRequest, cause: Cause, action: Action, logged_in: bool) -> Harm | None:
    """Weigh the control and the fields of a POST whose name does not settle what it does."""
    if action.event in TYPING and parsed.holds_personal_data:
        return Harm.TYPED_TEXT
    # A name after an id, with nothing to send, is a command. A plural is a list: `/7/archive`, but `/7/replies`.
    commands = parsed.follows_record and not parsed.field_names and not parsed.path_operation.endswith("s")
    is_suspect = commands or parsed.verb >= Verb.MAY_WRITE
    is_pager = controls.is_number_or_arrow(action) and bool(parsed.selections)
    reads = controls.searches(action) or controls.turns_page(action) or is_pager
    is_field = controls.is_toggle(action) or action.event is Event.CHANGE
    in_record = controls.is_in_record(action)
    has_subject = parsed.records - {action.value} or in_record or action.attribute("role") == "switch"
    if not reads and is_field and has_subject:
        return Harm.SUSPECT
    queries = {each.value for each in cause.typed if not each.value.isdecimal()}
    if reads or controls.reveals(action) or parsed.only_selects or queries & parsed.selections:
        return Harm.SUSPECT if is_suspect and logged_in else None
    # An icon that says nothing, or a word such as "Pin", in a record's row most often removes or marks the record.
    is_icon = controls.is_icon_button(action) and action.label not in parsed.records
    marks = is_icon or (len(action.label.split()) == 1 and verb_of(action.label) >= Verb.MARK)
    return Harm.SUSPECT if is_suspect or (marks and (in_record or parsed.records)) else Harm.UNCLEAR


# Answers


def is_acknowledgement(reply: Reply) -> bool:
    """Whether an answer says that the call worked, and has nothing to show. An empty list is something to show."""
    status = reply.capture.status
    if status == OPENED:
        return _acknowledges_turn(reply)
    if status != 200:
        return status in (201, 202, 204, 205, 303)
    if (body := reply.body.read(_MAX_ACKNOWLEDGEMENT_BYTES)) is None:
        return False
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError:
        value = body.decode(errors="replace")
    return _only_acknowledges(value)


def _acknowledges_turn(reply: Reply) -> bool:
    """Whether a socket's answer is a bare acknowledgement. Silence is one, if an answer was waited for."""
    turn, payload = last_turn(reply.capture.request.body), reply.body.read(4 * _MAX_ACKNOWLEDGEMENT_BYTES)
    if turn.message is None or turn.more or payload is None:
        return False
    heard = parse_heard(payload)
    return all(isinstance(each, str) and _only_acknowledges(messages.answer_in(each)) for each in heard)


def may_send_again(turn: Reply) -> bool:
    """Whether a socket's earlier message may be repeated, to bring a new connection to where the page is."""
    harm = reason_to_withhold(turn.capture.request, turn.capture.cause)
    return harm is None or (harm in UNSURE and not is_acknowledgement(turn))


def _only_acknowledges(value: object) -> bool:
    return bool(_ACKNOWLEDGEMENT.fullmatch(value)) if isinstance(value, str) else _is_bare(value, "status")


def _is_bare(value: object, name: str) -> bool:
    if isinstance(value, dict):
        others = [item for key, item in value.items() if not _STATUS_FIELD.fullmatch(key)]
        # One number beside a status is a new count, as in {"ok": true, "likes": 13}. Alone, it is content.
        numbers = sum(type(item) in (int, float) for item in others)
        return numbers <= (len(others) < len(value)) and all(_is_bare(item, key) for key, item in value.items())
    if isinstance(value, list):  # A batch of calls has a list of answers.
        return len(value) == 1 and name == "status" and _is_bare(value[0], "")
    if isinstance(value, str) and not _ACKNOWLEDGEMENT.fullmatch(value):
        is_status = name not in ("data", "result") and _STATUS_FIELD.fullmatch(name)
        return bool(is_status) and len(words(value)) <= _MAX_WORDS_IN_STATUS
    return True
