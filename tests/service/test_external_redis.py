"""A Redis of the user's own."""

import pytest
import trustme

from tests.service.harness import eventually, free_port, healthy, problem, run

PASSWORD = "redis-0123456789"
RULES = ["~oddwatch:*", "resetchannels", "&oddwatch:*", "+@all", "-@dangerous", "+info"]  # as in docs/operations.md


@pytest.fixture
def url(site):
    """A server that takes only TLS on its port, with a user that may touch only Oddwatch's keys."""
    authority, port = trustme.CA(), free_port()
    ca, pem = site.folder / "ca.pem", site.folder / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = ("--tls-port", port, "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no")
    site.start_redis("--bind", "127.0.0.1", *tls)
    site.redis.execute_command("ACL", "SETUSER", "oddwatch", "on", f">{PASSWORD}", *RULES)
    return f"rediss://oddwatch:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={ca}"


def test_everything_works_over_tls_as_a_restricted_user(site, url):
    log = site.folder / "log"
    site.log = site.enter_context(log.open("w"))
    site.serve(redis_url=url)
    stream = site.stream()

    stream.score(healthy(0, 200))
    assert stream.label({"id": 0, "label": "normal"}).is_success
    assert stream.score(healthy(200, 201))["scores"] != [None]
    assert run("backup", site.folder / "all.zip", redis_url=url).returncode == 0
    assert site.http.delete(stream.path).is_success
    assert run("restore", site.folder / "all.zip", redis_url=url).returncode == 0
    assert stream.get()["labels"] == 1

    site.redis.execute_command("ACL", "SETUSER", "oddwatch", "-@scripting")
    assert "permission" in problem(stream.post(healthy(201, 202)), 503)
    assert PASSWORD not in log.read_text()


def test_an_unknown_certificate_and_a_wrong_password_are_reported(url):
    untrusted = run("worker", "--check", redis_url=url.partition("?")[0]).stderr
    mistyped = run("worker", "--check", redis_url=url.replace(PASSWORD, PASSWORD.upper())).stderr

    assert "certificate verify failed" in untrusted
    assert "password" in mistyped
    assert PASSWORD not in (untrusted + mistyped).lower()


@pytest.mark.parametrize(("option", "value", "advice"), [("appendonly", "no", "yes"), ("appendfsync", "no", "always")])
def test_a_redis_that_may_lose_writes_is_reported_at_start_up(site, option, value, advice):
    site.start_redis(f"--{option}", value)
    log = site.folder / "log"
    site.log = site.enter_context(log.open("w"))

    site.start_api()

    assert eventually(lambda: f"set {option} {advice}" in log.read_text())


def test_a_redis_that_evicts_is_refused(site):
    site.start_redis("--maxmemory-policy", "allkeys-lru")

    for command in (("api", "--port", site.port), ("serve", "--port", site.port), ("worker",)):
        result = run(*command, redis_url=site.redis_url)
        assert result.returncode == 1
        assert "noeviction" in result.stderr


def test_a_trainer_refuses_a_device_that_is_not_there(site):
    refused = run("worker", "--role", "trainer", redis_url=site.redis_url, training_device="cuda:99")
    assert refused.returncode == 1
    assert "ODDWATCH_TRAINING_DEVICE: got cuda:99" in refused.stderr
