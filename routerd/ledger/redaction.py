"""Taking secrets out of a prompt before it is stored. Each pattern stands beside an example that a test checks."""

import re

MAX_CHARACTERS = 8_000  # the rest of a longer prompt is not kept
MASK = "[redacted]"

_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|account)[_ -]?key|_key|_pass|pwd)"
)

# The group `keep` is the lead-in, which stays.
PATTERNS = (
    (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]+-----|\Z)",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2",
    ),
    (r"(?P<keep>://[^\s:/@]{0,100}:)[^\s/]{1,200}(?=@)", "postgres://app:hunter2@db/app"),
    (r"(?i)(?P<keep>\b(?:bearer|authorization: ?basic) )[\w.~+/=-]{8,}", "Authorization: Bearer hunter2hunter2"),
    (r"(?i)(?P<keep>\bcookie: ).+", "Cookie: session=hunter2"),
    (
        rf"""(?i)(?P<keep>{_SECRET_NAME}\w{{0,20}}["']? {{0,3}}[:=]>?+ {{0,3}})"""
        r"""(?!\[redacted])(?:"[^"\n]*"|'[^'\n]*'|\S+)""",
        '{"token": "a hunter2"}',
    ),
    (rf"(?i)(?P<keep>(?<![\w-])--[\w-]{{0,20}}{_SECRET_NAME} |\b(?:password|passphrase) is )\S+", "--password hunter2"),
    (r"(?P<keep> (?:-u|--user) [^\s:]{1,100}:)\S+", "curl -u me:hunter2"),
    (
        r"\b(?:sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm|pypi|whsec)[_-][\w-]{16,}",
        "sk-ant-hunter2hunter2hunter2",
    ),
    (r"\b(?:AKIA|ASIA|AIza)[\w-]{16,}", "AKIAhunter2000000000"),
    (r"\beyJ[\w-]{8,}(?:\.[\w-]+)*", "eyJhbGciOiJ9.hunter2.c2ln"),
    (r"(?P<keep>hooks\.slack\.com/services/)\S+", "https://hooks.slack.com/services/T0/B0/hunter2"),
    # A long run of mixed case and digits is a key far more often than a name. Commit ids have no capitals.
    (r"(?<![\w+])(?=[\w+]*\d)(?=[\w+]*[a-z])(?=[\w+]*[A-Z])[A-Za-z0-9+]{32,}", "hunter2Xq8Lw3Zr5Tn7Vb1Mc4Kd6Jf9Hg0"),
)
_COMPILED = [re.compile(pattern) for pattern, _ in PATTERNS]


def redact(text: str) -> str:
    text = text[: 2 * MAX_CHARACTERS]  # with a margin, so that a secret on the edge is still whole
    for pattern in _COMPILED:
        text = pattern.sub(lambda match: match.groupdict().get("keep", "") + MASK, text)
    return text[:MAX_CHARACTERS]
