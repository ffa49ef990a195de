"""Which paths and words mark code where a mistake is costly."""

import re
from collections.abc import Iterable

from routerd.code.globs import Globs
from routerd.code.paths import is_prose, is_test
from routerd.code.settings import CodeSettings

# Words of a folder's or file's name. Words with an everyday second sense (token, session, checkout) are left out.
PATH_WORDS = {
    "auth": "auth authn authz authentication authorization oauth oauth2 oidc saml sso jwt rbac acl login password "
    "passwords permissions csrf security",
    "payments": "payment payments billing invoice invoices invoicing payout payouts refund refunds stripe paypal",
    "migrations": "migration migrations migrate alembic flyway liquibase",
    "infrastructure": "infra infrastructure terraform tf tfvars k8s kubernetes helm ansible pulumi cloudformation "
    "deploy dockerfile",
    "secrets": "secret secrets credential credentials crypto encryption keyring keystore vault pem",
}
PATH_GLOBS = {".github/workflows": "infrastructure", ".gitlab-ci.yml": "infrastructure", ".env": "secrets"}
PROMPT_TERMS = {
    "auth": "auth, authn, authz, authentication, authorization, authorisation, oauth, oauth2, oidc, saml, sso, jwt, "
    "rbac, csrf, 2fa, mfa, access control, password reset, password hashing, session cookie, refresh token, login flow",
    "payments": "payment, billing, invoice, payout, refund, chargeback, stripe, paypal, credit card",
    "migrations": "database migration, db migration, schema migration, data migration, schema change, alembic, "
    "add a migration, write a migration, create a migration, migration file, drop table, alter table, drop column, "
    "backfill",
    "infrastructure": "terraform, kubernetes, k8s, helm chart, cloudformation, iam, production database, prod db, "
    "prod database, production data, to production, to prod",
    "secrets": "secret key, private key, signing key, api key, credential, secrets, encryption, key rotation",
}

_GROUP_OF_WORD = {word: group for group, words in PATH_WORDS.items() for word in words.split()}
_NAME_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_WORD = re.compile(r"[a-z0-9]+|[^\W_]")  # other scripts go letter by letter, since some have no spaces


class Terms:
    """Phrases to find as whole words, whatever their case, punctuation or plural."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {spaced(phrase).rstrip(): phrase for phrase in phrases if spaced(phrase).strip()}

    def find(self, words: str) -> str:
        """The first phrase that occurs in this `spaced` text, or ""."""
        for key, phrase in self._phrases.items():
            if key in words and (f"{key} " in words or f"{key}s " in words):
                return phrase
        return ""


def spaced(text: str) -> str:
    """The text's words in lower case, with a space before and after each."""
    return f" {' '.join(_WORD.findall(text.lower()))} "


class Critical:
    """The built-in critical paths and terms, with the user's and the repository's own."""

    def __init__(self, settings: CodeSettings) -> None:
        self._own = Globs(settings.critical_paths)
        self._ordinary = Globs(settings.ordinary_paths)
        self._builtin = Globs(PATH_GLOBS)
        builtin_terms = [term for terms in PROMPT_TERMS.values() for term in terms.split(", ")]
        self.terms = Terms([*settings.critical_terms, *builtin_terms])
        self.hard_terms = Terms(settings.hard_terms)

    def path(self, path: str) -> str:
        """The built-in group or configured glob that makes this file critical, or ""."""
        if glob := self._own.match(path):
            return glob
        if is_test(path) or is_prose(path) or self._ordinary.match(path):
            return ""
        for word in _NAME_WORD.findall(path):
            if group := _GROUP_OF_WORD.get(word.lower()):
                return group
        return PATH_GLOBS.get(self._builtin.match(path), "")
