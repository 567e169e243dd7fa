"""An OpenID Connect provider on loopback, for a made-up team."""

import base64
import hashlib
import json
import secrets
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "ctxreplay", "for-these-tests"
KEY, FORGERS_KEY = (RSAKey.generate_key(2048, {"kid": "1"}) for _ in range(2))
USERS = {
    "admin": {"email": "Ada@Team.example", "email_verified": True},
    "viewer": {"email": "vik@team.example", "email_verified": True},
    "contractor": {"email": "cy@elsewhere.example", "groups": ["Support Leads"]},
    "stranger": {"email": "sly@team.example.evil.example", "groups": ["team.example"]},
    "unverified": {"email": "ada@team.example", "email_verified": False},
    "by-userinfo": {},
    "forged": {"email": "ada@team.example"},
    "for-another-client": {"email": "ada@team.example", "aud": "another"},
    "from-another-issuer": {"email": "ada@team.example", "iss": "https://id.example"},
    "stale": {"email": "ada@team.example", "exp": 1},
    "replayed": {"email": "ada@team.example", "nonce": "an earlier one"},
}
LISTS = {
    "CTXREPLAY_VIEWERS": "team.example, group:Support Leads",
    "CTXREPLAY_ADMINS": "ada@team.example",
}


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, path = self.server.issuer, urlsplit(self.path).path
        if path == "/authorize":
            buttons = "".join(f'<button name="sub" value="{sub}">{sub}</button>' for sub in USERS)
            return self.answer(200, f'<h1>Who are you?</h1><form method="post">{buttons}</form>')
        places = {"authorization": "authorize", "token": "token", "userinfo": "userinfo"}
        known = {
            "/.well-known/openid-configuration": {
                "issuer": issuer,
                "jwks_uri": f"{issuer}/keys",
                **{f"{name}_endpoint": f"{issuer}/{place}" for name, place in places.items()},
            },
            "/keys": {"keys": [KEY.as_dict(private=False)]},
            "/userinfo": {"sub": self.headers.get("authorization", "").removeprefix("Bearer ")},
        }.get(path)
        if known == {"sub": "by-userinfo"}:
            known["email"] = "una@team.example"
        return self.answer(200 if known else 404, known or {})

    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        if self.path.startswith("/authorize"):
            asked = dict(parse_qsl(urlsplit(self.path).query)) | given
            self.server.codes[code := secrets.token_hex()] = asked
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            return self.answer(303, "", location=back)
        asked = self.server.codes.pop(given["code"], {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(given["code_verifier"].encode()).digest())
        client = "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        shown = proof.decode().rstrip("="), given["redirect_uri"], self.headers["authorization"]
        if shown != (asked.get("code_challenge"), asked.get("redirect_uri"), client):
            return self.answer(400, {"error": "invalid_grant"})
        sub, now = asked["sub"], int(time.time())
        claims = {"iss": self.server.issuer, "aud": CLIENT, "sub": sub, "nonce": asked["nonce"]}
        claims |= {"iat": now, "exp": now + 300} | USERS[sub]
        key = FORGERS_KEY if sub == "forged" else KEY
        signed = jwt.encode({"alg": "RS256", "kid": "1"}, claims, key)
        return self.answer(200, {"access_token": sub, "token_type": "Bearer", "id_token": signed})

    def answer(self, status, body, **headers):
        self.send_response(status)
        kind = "text/html" if isinstance(body, str) else "application/json"
        for name, value in {"content-type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@contextmanager
def provider():
    """Yields the environment of a server that signs in through it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer, server.codes = f"http://127.0.0.1:{server.server_port}", {}
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield LISTS | {
                "CTXREPLAY_OIDC_ISSUER": server.issuer,
                "CTXREPLAY_OIDC_CLIENT_ID": CLIENT,
                "CTXREPLAY_OIDC_CLIENT_SECRET": SECRET,
            }
        finally:
            server.shutdown()
