"""Finding credentials in text.

Only shapes that say "secret" count: a provider's prefix, a key block, a password in a URL, a value
assigned to a telling name, or a jumble near one or behind a prefix.
Entropy alone would take commit hashes and ids as well.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

# A token starts a word, or follows what only looks like part of one: \n, %3D, a colour code, Markdown's _.
_TOKEN = (
    r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%[0-9A-F][0-9A-F])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=_)(?<![\w-]_))"
    r"(?P<secret>{})"
)
_PASSWORD = r"(?:pass(?:word|wd|phrase)|(?<![a-z])pwd|_pass|_pw|(?<![\w-])pass(?=[\"']?[ ]?[:=][ ]?[\"']))"
_KEY = r"(?:api|access|secret|private|account|encryption|signing|master|preshared|subscription)[_ -]?key(?:_base)?"
_NAME = rf"(?:{_PASSWORD}|secret|(?<!page)(?<!page_)token|{_KEY})"
_QUALIFIED = r"(?:(?-i:(?<=[A-Z])(?:_[A-Z\d]{1,12}){1,2})|\d{1,2})?"  # as in DB_PASSWORD_PROD
# A name may be quoted, escaped, a subscript, typed, or a call's first argument.
_ASSIGNED = (
    r"(?:(?:\\?[\"'`*]){0,2}\]?[ \t]{0,20}(?::[ ]?[\w&]{2,20}[ ]?=(?!=)|:=|=>|[:=])(?:\*\*)?[ \t]{0,20}(?:\\(?=\"))?"
    r"|(?-i:(?<=[A-Z]))[\"'], ?(?=[\"']))"
)
_SAID = r"(?: (?:for|of|to)(?: \S{1,30}){1,3})? is:? "
# It ends at a comma, ; or & only where another field or the sentence goes on.
_GUESS = r"(?P<guess>(?:[^\s\"'`,;&]|[,;&](?=[^\s\"'`])(?![\w ]{1,30}=)){6,500})"
# These names are also given to what is no secret, so their value must look random.
_KEY_BY_SHAPE = r'(?<=[A-Z]{2})(?<!PUBLIC)(?<!CACHE)(?<!IDEMPOTENCY)(?<!GPG)_KEY|key-data|[?&](?:key|sig)|"auth"'
_RANDOM = r"(?P<random>[\w+/=%.-]{20,500})"
# Letters of both cases and digits. Hashes and most ids have one case.
_JUMBLE = r"(?=\w{0,99}\d)(?=\w{0,99}[a-z])(?=\w{0,99}[A-Z])[A-Za-z0-9]{12,200}[!#$%*+@^]{0,3}"
_ALONE = rf"(?P<near>{_JUMBLE})(?![\w/(=-]|\.\w)"
# Beside a jumble, a telling word counts as part of another too, as in `-storepass`.
_TELLING = rf"(?i:(?<=[a-z]{{3}})pass\b|passw|pass:|{_NAME}|auth(?!or\b)|credential)"
_TELLING_HINTS = ("pass", "pwd", "secret", "token", "key", "auth", "credential")

# The kind, lower-case words of which one must be present (a cheap first test; with none, a long word), and the pattern.
_SHAPES = (
    (
        "private key",
        ("private key",),
        r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?:\s|\\n|>)*(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment):.*))+"
        r"(?:(?:\s|\\n|>|[A-Za-z0-9+/=]){0,200}-----END [A-Z ]{0,50}-----)?)",
    ),
    ("Anthropic key", ("sk-ant-",), _TOKEN.format(r"sk-ant-[\w-]{20,}")),
    ("API key", ("sk-",), _TOKEN.format(r"sk-(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20,}")),
    ("API key", ("gsk_", "xai-", "pplx-", "r8_"), _TOKEN.format(r"(?:gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{30,}")),
    ("AWS key", ("akia", "asia"), _TOKEN.format(r"(?:AKIA|ASIA)[A-Z0-9]{16}\b")),
    ("Google key", ("aiza", "ya29.", "gocspx-"), _TOKEN.format(r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}")),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _TOKEN.format(r"gh[pousr]_[A-Za-z0-9]{30,}")),
    ("GitHub token", ("github_pat_",), _TOKEN.format(r"github_pat_\w{30,}")),
    ("GitLab token", ("glpat-",), _TOKEN.format(r"glpat-[\w-]{20,}")),
    ("Slack token", ("xox", "xapp-"), _TOKEN.format(r"(?:xox[abeprs]|xapp)-[\w-]{16,}")),
    ("webhook", ("hooks.slack", "/webhooks/"), r"(?:slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{30,})"),
    ("Stripe key", ("k_live_", "k_test_", "whsec_"), _TOKEN.format(r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}")),
    ("access token", ("hf_", "npm_", "dop_v1_"), _TOKEN.format(r"(?:hf|npm|dop_v1)_[A-Za-z0-9]{30,}")),
    ("access token", ("pypi-ag", "sg."), _TOKEN.format(r"pypi-Ag[\w-]{40,}|SG\.[\w-]{20,}\.[\w-]{30,}")),
    ("access token", (":aa",), _TOKEN.format(r"(?:bot)?\d{8,10}:AA[\w-]{30,}")),
    ("access token", ("shp", "sbp_", "dapi"), _TOKEN.format(r"(?:shp(?:at|ss|ca)_|sbp_|dapi)[0-9a-f]{32,}")),
    (
        "access token",
        ("glsa_", "glrt-", "dckr_pat_", "atatt3", "hvs."),
        _TOKEN.format(r"(?:glsa_|glrt-|dckr_pat_|ATATT3|hvs\.)(?=[\w-]{0,40}\d)[\w=-]{20,}"),
    ),
    ("age key", ("age-secret-key",), _TOKEN.format(r"AGE-SECRET-KEY-1[A-Z0-9]{50,}")),
    ("web token", ("eyj",), _TOKEN.format(r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}")),
    ("password", ("@",), r"://[^\s/:@]{0,100}:(?!\d+[?#])(?P<value>[^\s/]{1,200})@(?!sha\d+:)[\w\[]"),
    (
        "token",
        ("bearer ", "authorization"),
        r"(?i:bearer|authorization\W{1,6}(?:basic|token)) +(?P<guess>[\w.~+/=-]{16,})",
    ),
    (
        "secret",
        ("pass", "pw", "secret", "token", "key"),
        rf"(?i){_NAME}{_QUALIFIED}(?:{_ASSIGNED}|{_SAID})"
        rf"(?:(?P<q>[\"'`])(?P<quoted>[^\"'`\n]{{4,500}}?)\\?(?P=q)|{_GUESS})",
    ),
    ("password", ("pass",), rf"(?i){_PASSWORD} to [\"'`]?{_GUESS}"),
    ("cookie", ("cookie:",), rf"(?i)cookie: (?:[^\s=]{{1,40}}=\S{{0,200}}; ){{0,9}}?[^\s=]{{1,40}}={_RANDOM}"),
    ("secret", ("pass", "secret", "token", "key"), rf"(?i)(?<![\w-])--[a-z-]{{0,20}}?{_NAME} [\"']?{_GUESS}"),
    ("secret", ("pass", "secret", "token", "key"), rf"(?i)<\w{{0,20}}?{_NAME}>(?P<guess>[^\s<]{{6,500}})</"),
    ("API key", ("key", "sig=", '"auth"'), rf"(?:{_KEY_BY_SHAPE})[\"']? ?[:=] ?[\"']?(?:base64:)?{_RANDOM}"),
    ("secret", ("pass", "secret", "token", "key"), rf"(?i){_NAME} (?=[\w+/]{{32}}){_RANDOM}"),
    ("access token", ("@",), r"://(?P<random>[\w-]{20,200})@\w"),
    ("secret", ("value:",), rf"(?i)name: [\"']?\w{{0,40}}?{_NAME}[\"']?\s{{1,40}}value: [\"']?{_GUESS}"),
    ("password", ("pass",), r"(?:PASSW(?:OR)?D|(?<![A-Za-z])PASS)=(?P<value>[^\s\"'`]{4,200})"),
    ("password", ("pass", "pwd"), rf"(?i){_PASSWORD}=(?P<word>\w{{4,200}})(?![^\s;&\"'`])"),
    ("password", ("pass",), rf"(?im)^[ \t-]{{0,40}}\w{{0,40}}?{_PASSWORD}: {{1,20}}(?P<word>\w{{6,200}})[ \t]*$"),
    ("secret", _TELLING_HINTS, rf"{_TELLING}(?=.{{0,60}}?[\s\"'`=:(>,]{_ALONE})"),
    ("secret", _TELLING_HINTS, rf"(?<![^\s\"'`=:(>,])(?=\w{{20}}){_ALONE}(?=.{{0,40}}?{_TELLING})"),
    # Most providers' tokens are a short prefix and a long random tail. The ids of their objects are shorter.
    (
        "access token",
        (),
        r"(?<![\w./-])(?P<prefixed>(?!pk_)[A-Za-z]{2,8}[_.-](?:[A-Za-z0-9]{1,20}[_.-]){0,2}[A-Za-z0-9]{32,200})(?![\w/+=-]|\.\w)",
    ),
    ("password", ("curl ",), r"curl (?:.{0,200}? )?(?:-u|--user) ?[\"']?[^\s:]{1,100}:(?P<value>[^\s\"']{4,200})"),
    ("password", ("mysql",), r"mysql(?:dump)? (?:.{0,200}? )?-p(?![\d.]+:\d)[\"']?(?P<value>[^\s\"']{4,200})"),
    (
        "password",
        ("sshpass", " login ", "redis-cli"),
        rf"(?:sshpass -p|(?: login|redis-cli) (?:.{{0,200}}? )?-[pa]) ?[\"']?{_GUESS}",
    ),
    (
        "secret",
        ("pass", "secret", "token", "key"),
        rf"(?:ENV|ARG|setenv|setx|set -\w+) \w{{0,30}}?(?i:{_NAME})\w{{0,20}} [\"']?{_GUESS}",
    ),
    (
        "password",
        ("password '", "identified "),
        r"(?i)(?:(?:user|role|with) .{0,80}?password|identified (?:with \w+ )?by) '(?P<value>[^'\s]{4,200})'",
    ),
)

# After "password:", these describe it or name a variable.
_ABOUT_A_PASSWORD = (
    r"(?i:.*(?:pass|pwd|secret|hash|crypt|field|_).*|string|varchar|text|required|optional|unknown|hidden|masked"
    r"|unchanged|unset|empty|blank|default|missing|(?:in)?(?:valid|correct)|forgotten|prompt|value|input|undefined"
    r"|boolean|same|test|\w+ed)|[a-zA-Z][a-z]+[A-Z][A-Za-z]+"
)
# A constant, a call, a way to keep or encode a secret, or one of our own ids.
_NO_VALUE = (
    r"[A-Z0-9]+(?:_[A-Z0-9]+)+|[\d.,_-]+\w?|[\w.]+[(\[].*|1[Pp]assword|.*\s.*|mem_[0-9a-f]+"
    r"|(?i:(?:sha|md|aes|rsa|base|utf|argon|pbkdf|oauth|bcrypt|[ehr]s)-?\d{1,3}(?:id)?|\d+-?(?:bit|byte|char\w*))"
    r"(?:-[a-zA-Z-]+\d{0,3})?"
)
# What a form or a schema says in quotes after "password".
_LABEL = r"[A-Z_ ]+|(?i:string|text|required|optional|hidden|.*\bpassword\b.*)"
# Words and small numbers with marks between them: a name, though it could be a password.
_A_NAME = r"(?:(?:[A-Za-z][a-z]{0,15}\d{0,2}|\d{1,4})[._-])+(?:[A-Za-z][a-z]{0,15}\d{0,2}|\d{1,4})"
_A_STEP = r"[A-Za-z][a-z_-]*\d{0,2}|[A-Z]{2,5}"  # of a path

_STAND_IN = (
    r"(?i)^[$%<{\[(]|^(?:x+|\*+|\.+|pass(?:word|wd)?|pwd|secret|token|changeme|true|false|none|null)$"
    r"|your|example|placeholder|redacted|\.\.\.|xxxx|^(?:https?|op|vault)://|^[~.]?/[\w./-]+$|^[a-z]:\\"
)

_OF_SEVERAL_LINES = (("private key",), ("value:",))
_compiled = cache(re.compile)
_HINTS = {hint for _, hints, _ in _SHAPES for hint in hints}
_SHORT_HINTS = {
    hint for kind, hints, _ in _SHAPES if kind in ("private key", "password", "secret", "token") for hint in hints
}
_RUNS = bytes(97 if chr(code).isalnum() or chr(code) in "_-" else code for code in range(128)).ljust(256)


def _found(text: str) -> Iterator[tuple[int, int, str, bool]]:
    """Yields each match, and whether it is certain. All indexed text comes here, so patterns run only near hints."""
    lowered = text.encode("ascii", "replace").lower()  # of the same length as `text`
    runs = lowered.translate(_RUNS)
    present = set(filter(lowered.decode().__contains__, _HINTS if b"a" * 16 in runs else _SHORT_HINTS))
    long_words = _lines_with(runs, {"a" * 32})
    for kind, own_hints, pattern in _SHAPES if present or long_words else ():
        hinted = present.intersection(own_hints)
        if lines := _lines_with(lowered, hinted) if own_hints else long_words:
            lines = {(0, len(text))} if own_hints in _OF_SEVERAL_LINES else lines
            for match in (match for line in lines for match in _compiled(pattern).finditer(text, *line)):
                group = next(name for name, value in match.groupdict().items() if value and name != "q")
                value = match[group].rstrip(".)") if group == "guess" else match[group]
                if _is_secret(group, value, match[0]):
                    yield match.start(group), match.start(group) + len(value), kind, group == "secret"


def _lines_with(lowered: bytes, hints: set[str]) -> set[tuple[int, int]]:
    lines = set()
    for hint in hints:
        end = 0
        while (at := lowered.find(hint.encode(), end)) >= 0:
            end = lowered.find(b"\n", at) % (len(lowered) + 1)  # -1, for no line end, becomes the text's end
            lines.add((lowered.rfind(b"\n", 0, at) + 1, end))
    return lines


def _is_secret(group: str, value: str, whole: str) -> bool:
    if group == "secret":
        return True
    if re.search(_STAND_IN, value):
        return False
    if group == "random":
        return any(not run.isalpha() and not run.isdigit() for run in re.findall(r"[A-Za-z0-9]{16,}", value))
    if group == "prefixed":
        tail = re.split(r"[_.-]", value)[-1]
        return bool(re.fullmatch(_JUMBLE, tail)) and _is_secret("near", tail, whole)
    if group == "near":
        return len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)) > len(value) / 3 and not _is_a_name(value)
    if group == "word":
        return value.isdigit() or not re.fullmatch(f"{_ABOUT_A_PASSWORD}|{_NO_VALUE}", value)
    is_password = re.match(rf"(?i)[\w<-]{{0,22}}?{_PASSWORD}", whole)
    if group == "value" or (group == "quoted" and is_password and not re.fullmatch(_LABEL, value)):
        return True
    # After a name, only what reads as neither a word, a number nor code: `token = read_token()` is no secret.
    if re.fullmatch(_NO_VALUE, value) or (not is_password and (len(value) < 8 or _is_a_name(value))):
        return False
    if len(steps := re.split(r"[/:]+", value)) > 1 and all(re.fullmatch(f"{_A_STEP}|{_NO_VALUE}", s) for s in steps):
        return False  # it says where the secret is kept
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed or re.search(r"\w[!@#$%^+]|(?:[a-z][A-Z].*){5}", value))


def _is_a_name(value: str) -> bool:
    """True if it parts into words and a few numbers, as an identifier does. Random text parts into crumbs."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    words = [part for part in parts if len(part) > 2 and re.search(r"(?i)[aeiouy]", part)]
    numbers, letters = [part for part in parts if part.isdigit()], sum(map(str.isalpha, value))
    if not re.fullmatch(r"[\w.-]+;?", value) or len(numbers) > 2 or any(len(part) > 15 for part in parts):
        return bool(re.fullmatch(_A_NAME, value))
    is_joined = bool(re.search(r"[._-]", value.strip(".")))
    if is_joined and sum(map(len, words)) >= 0.75 * letters - 4 and max(map(len, numbers), default=0) < 6:
        return True
    return bool(re.fullmatch(_A_NAME, value)) or (
        letters > 9 and sum(map(len, words)) >= letters - 2 and value[-1].isalpha()
    )


def guesses(text: str) -> list[str]:
    """Returns a digest of each value that only looks like a secret, for a note's `not_secret`."""
    return sorted({_digest(text[start:end]) for start, end, _, is_certain in _found(text) if not is_certain})


def _digest(value: str) -> str:
    from hashlib import sha256

    return f"s{sha256(value.encode('utf-8', 'replace')).hexdigest()[:16]}"


def _spans(text: str, cleared: Collection[str] = ()) -> Iterator[tuple[int, int, str]]:
    """Yields each secret's start, end and kind, but for the guesses that the file's own header overrules."""
    for start, end, kind, is_certain in _found(text):
        header = re.match(r"(?s)---\n.*?\n---\n", text)
        if is_certain or not (cleared or header) or _digest(text[start:end]) not in f"{cleared}{header and header[0]}":
            yield start, end, kind


def find(text: str, cleared: Collection[str] = ()) -> str | None:
    """Returns the kind of the first secret found in `text`, or None."""
    return next((kind for _, _, kind in _spans(text, cleared)), None)


def find_in_binary(data: bytes) -> str | None:
    """Like `find`, on runs of ASCII or UTF-16 text only: random bytes would now and then look like a password."""
    runs = re.findall(rb"[\t\n\r -~]{12,}", data) + re.findall(rb"(?:[\t\n\r -~]\0){12,}", data)
    return find(b"\n".join(runs).replace(b"\0", b"").decode())


def redact(text: str) -> str:
    """Returns `text` with each secret replaced by `[redacted KIND]`. Line numbers are kept."""
    pieces, done = [], 0
    for start, end, kind in sorted(_spans(text), key=lambda span: span[0]):
        if start >= done:
            pieces += [text[done:start], f"[redacted {kind}]", "\n" * text.count("\n", start, end)]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def was_redacted(text: str) -> bool:
    return any(f"[redacted {kind}]" in text for kind, _, _ in _SHAPES)
