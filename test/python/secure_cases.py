"""What Pulsar's Python client must be able to do against a node with TLS and authentication.

secure_test.go starts the node, whose superuser is "app", and runs this file.
"""

import base64
import hmac
import json
import os
import ssl
import threading
import time
import unittest
import urllib.request

import pulsar

URL = os.environ["PULSAR_URL"]
ADMIN_URL = os.environ["PULSAR_ADMIN_URL"]
CA_FILE = os.environ["CA_FILE"]
PATIENCE = 60


def token(role, secret=os.environ["TOKEN_SECRET"], **claims):
    def text(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(text(json.dumps(part).encode()) for part in ({"alg": "HS256"}, {"sub": role, **claims}))
    return (signed + b"." + text(hmac.digest(secret.encode(), signed, "sha256"))).decode()


def admin(path, body=None):
    request = urllib.request.Request(
        f"{ADMIN_URL}/admin/v2/{path}", body, {"Authorization": "Bearer " + token("app")}
    )
    with urllib.request.urlopen(request, context=ssl.create_default_context(cafile=CA_FILE)) as answer:
        return answer.read()


class Secure(unittest.TestCase):
    def setUp(self):
        self.topic = self._testMethodName

    def client(self, authentication, url=URL, patience=PATIENCE):
        client = pulsar.Client(
            url,
            authentication=authentication,
            tls_trust_certs_file_path=CA_FILE,
            tls_validate_hostname=True,
            operation_timeout_seconds=patience,
            logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error),
        )
        self.addCleanup(client.close)
        return client

    def round_trip(self, client):
        consumer = client.subscribe(self.topic, "sub")
        client.create_producer(self.topic).send(b"secret")
        self.assertEqual(b"secret", consumer.receive(PATIENCE * 1000).data())

    def test_a_token(self):
        self.round_trip(self.client(pulsar.AuthenticationToken(token("app"))))

    def test_a_token_with_lookups_over_https(self):
        self.round_trip(self.client(pulsar.AuthenticationToken(token("app")), ADMIN_URL))

    def test_a_certificate(self):
        self.round_trip(self.client(pulsar.AuthenticationTLS(os.environ["CERT_FILE"], os.environ["KEY_FILE"])))

    def test_a_password(self):
        self.round_trip(self.client(pulsar.AuthenticationBasic("app", "right")))

    def test_a_forged_token_is_refused(self):
        client = self.client(pulsar.AuthenticationToken(token("app", "x" * 32)), patience=2)
        with self.assertRaises(pulsar.PulsarException):
            client.create_producer(self.topic)
        self.assertNotIn(self.topic.encode(), admin("persistent/public/default"))

    def test_a_role_can_do_what_it_is_granted(self):
        admin(f"persistent/public/default/{self.topic}/permissions/writer", b'["produce"]')
        client = self.client(pulsar.AuthenticationToken(token("writer")))
        client.create_producer(self.topic).send(b"allowed")
        with self.assertRaises(pulsar.AuthorizationError):
            client.subscribe(self.topic, "sub")

    def test_a_token_that_expires_is_replaced(self):
        watching, asked = threading.Event(), threading.Event()

        def supply():
            if watching.is_set():
                asked.set()
            return token("app", exp=int(time.time()) + 3)

        producer = self.client(pulsar.AuthenticationToken(supply)).create_producer(self.topic)
        watching.set()
        self.assertTrue(asked.wait(PATIENCE))
        producer.send(b"after the challenge")
