"""fleetbw-agent, as a controller that speaks the protocol itself sees it."""

import signal
import socket
import time

import pytest

import network
import wire
from network import LONG_JOB
from programs import DEADLINE_S, wait_for

SHORT_JOB = {"tests": ["host_to_device_memcpy_ce", "device_to_host_memcpy_ce"]}


def refusal_of(fleetbw, agent, tls_dir=None, **request):
    peer = network.connect(fleetbw, agent, tls_dir)
    peer.send(job={"id": "refused", **request})
    refusal = peer.expect("refusal", "accepted")
    return refusal.Kind.Name(refusal.kind), refusal.reason


def end_of(peer):
    end = peer.records()[-1].end
    return end.State.Name(end.state), end.reason


def test_records_come_in_order_and_the_log_says_who_asked(fleetbw, start_agent):
    agent = start_agent()
    peer = network.start_job(fleetbw, agent, id="line\nbreak\x1b[2J", **SHORT_JOB)
    assert (peer.hello.protocol, peer.hello.HasField("holder")) == (1, False)
    records = peer.records()
    assert [record.sequence for record in records] == [0, 1, 2, 3, 4]
    assert [r.WhichOneof("body") for r in records] == ["facts", "test", "test", "facts", "end"]
    agent.wait_for_log(r"\S+@\S+ at 127.0.0.1 started job line.break.\[2J: measure host_to_dev")
    assert "\x1b" not in agent.log


def test_progress_comes_at_most_twice_a_second_and_for_the_last_round(fleetbw, start_agent):
    agent = start_agent()
    began = time.monotonic()
    peer = network.start_job(fleetbw, agent, **SHORT_JOB)
    steps = []
    while not (envelope := peer.receive()).record.HasField("end"):
        if envelope.HasField("progress"):
            steps.append(envelope.progress)
        elif envelope.HasField("heartbeat"):
            peer.send(heartbeat={})
    assert steps[-1].done == steps[-1].total > 2
    assert len(steps) <= 2 + 2 * (time.monotonic() - began)


def test_a_repeated_request_attaches_and_runs_nothing(fleetbw, start_agent):
    agent = start_agent()
    records = network.start_job(fleetbw, agent, **SHORT_JOB).records()
    assert network.start_job(fleetbw, agent, **SHORT_JOB).records() == records
    assert network.start_job(fleetbw, agent, from_sequence=2).records() == records[2:]
    assert "no record 5" in refusal_of(fleetbw, agent, id="job", from_sequence=5)[1]
    for attach in {"attach": True}, {"from_sequence": 1}:
        assert refusal_of(fleetbw, agent, **attach, **SHORT_JOB)[0] == "UNKNOWN_JOB"
    assert agent.log.count("started job") == 1


def test_old_jobs_are_forgotten_but_not_for_surveys_or_before_collection(fleetbw, start_agent):
    agent = start_agent("--pace", 1, "--max-job-time", "1s", model="gh200")
    network.start_job(fleetbw, agent, id="uncollected", detach=True,
                      tests=["host_to_device_memcpy_ce"], settings={"passes": 10000}).close()
    agent.wait_for_log("job uncollected ended")
    peer = network.connect(fleetbw, agent)
    for number in range(18):
        for kind in "MEASURE", "SURVEY":
            peer.send(job={"id": f"{kind}{number}", "kind": kind, **SHORT_JOB})
            peer.send(cancel={"id": f"{kind}{number}"})
            peer.records()
    assert refusal_of(fleetbw, agent, id="MEASURE0", attach=True)[0] == "UNKNOWN_JOB"
    assert network.start_job(fleetbw, agent, id="MEASURE5", attach=True).records()
    state, reason = end_of(network.start_job(fleetbw, agent, id="uncollected", attach=True))
    assert state == "CANCELLED" and "max-job-time" in reason


def test_a_second_controller_is_told_who_has_the_host(fleetbw, start_agent):
    agent = start_agent("--pace", 1)
    alice = fleetbw.folder / "alice"
    fleetbw("pki", "issue", "--controller", "alice", "--out", alice)
    network.start_job(fleetbw, agent, alice, detach=True, **LONG_JOB)
    kind, reason = refusal_of(fleetbw, agent, **SHORT_JOB)
    assert kind == "BUSY" and reason.startswith("alice at 127.0.0.1 has been measuring it since 2")
    assert refusal_of(fleetbw, agent, id="job") == ("INVALID", "this job belongs to alice")
    host = fleetbw.json("status", "-w", agent.address)["hosts"][0]
    assert (host["state"], host["holder"]["controller"], len(host["gpus"])) == ("busy", "alice", 8)


def test_the_configured_hook_keeps_a_host_busy(fleetbw, start_agent):
    (fleetbw.folder / "agent.conf").write_text("busy-hook = sh -c 'echo job 42 of bob; exit 1'")
    agent = start_agent("--config", "agent.conf")
    for command, status in ("run", 3), ("status", 0):
        host = fleetbw.json(command, "-w", agent.address, status=status)["hosts"][0]
        assert host["state"] == "busy" and "job 42 of bob" in host["reason"]


def test_a_job_stops_after_the_grace_time_unless_detached(fleetbw, start_agent):
    detached, attached = (start_agent("--pace", 1, "--grace-time", "1s") for _ in range(2))
    network.start_job(fleetbw, detached, detach=True, **LONG_JOB).close()
    detached.wait_for_log("has no controller")
    network.start_job(fleetbw, attached, **LONG_JOB).close()
    attached.wait_for_log("job job ended: cancelled: its controller was gone for 1 s")
    assert network.children(attached.pid) == []
    assert end_of(network.start_job(fleetbw, attached, attach=True))[0] == "CANCELLED"
    assert network.connect(fleetbw, detached).hello.holder.detached


@pytest.mark.parametrize("data, message", [
    (wire.HEADER.pack(0xFFFFFFFF), "over the limit"),
    (wire.framed(b"\xff" * 64), "malformed Envelope"),
    (wire.framed(b"\x12\x03\x0a\x01\xff"), "not UTF-8"),  # a job whose id is the byte 0xff
], ids=["oversized", "malformed", "bad text"])
def test_a_bad_frame_closes_only_its_connection(fleetbw, start_agent, data, message):
    agent = start_agent("--pace", 1)
    good = network.start_job(fleetbw, agent, **LONG_JOB)
    bad = network.connect(fleetbw, agent)
    bad.socket.sendall(data)
    with pytest.raises(ConnectionError, match="closed"):
        bad.expect()
    agent.wait_for_log(f"dropped .*{message}")
    good.send(cancel={"id": "job"})
    assert end_of(good)[1].startswith("cancelled by")


def test_requests_out_of_bounds_or_over_the_caps_are_refused(fleetbw, start_agent):
    agent = start_agent("--max-buffer-mib", 8, "--max-job-time", "10m", model="gh200")
    for request, message in [
            ({"id": ""}, "id is 1 to"), ({"kind": 77}, "kind of job"),
            ({"settings": {"buffer_mib": 9}}, "use -b 8 or less"), ({"soak_s": 601}, "600 s")]:
        kind, reason = refusal_of(fleetbw, agent, **SHORT_JOB, **request)
        assert kind == "INVALID" and message in reason
    records = network.start_job(fleetbw, agent, **SHORT_JOB).records()
    assert 0 < records[1].test.settings.buffer_mib <= 8


def test_idle_connections_cannot_lock_out_a_controller(fleetbw, start_agent):
    agent = start_agent("--pace", 1)
    running = network.start_job(fleetbw, agent, **LONG_JOB)
    greeted = []
    for _ in range(70):
        greeted.append(network.connect(fleetbw, agent))
        running.send(heartbeat={})
    strangers = [socket.create_connection(("127.0.0.1", agent.port), DEADLINE_S)
                 for _ in range(100)]
    strangers[-1].sendall(b"GET / HTTP/1.0\r\n\r\n")
    running.send(heartbeat={})
    assert fleetbw.json("status", "-w", agent.address)["hosts"][0]["state"] == "busy"
    assert strangers[0].recv(1) == b""
    running.send(heartbeat={})
    with pytest.raises(ConnectionError, match="closed"):
        greeted[0].expect()
    running.send(cancel={"id": "job"})
    assert end_of(running)[1].startswith("cancelled by")
    assert agent.log.count("refused 127.0.0.1") <= 30


def test_sigterm_ends_the_job_and_exits_cleanly(fleetbw, start_agent):
    agent = start_agent("--pace", 1)
    peer = network.start_job(fleetbw, agent, **LONG_JOB)
    peer.expect("record")
    agent.signal(signal.SIGTERM)
    assert end_of(peer) == ("CANCELLED", "the agent was stopped")
    assert agent.wait() == 0


@pytest.mark.parametrize("faults", [[], ["--fault", "hang"]], ids=["working", "hung"])
def test_a_worker_never_outlives_its_agent(fleetbw, start_agent, faults):
    agent = start_agent("--pace", 1, *faults)
    network.start_job(fleetbw, agent, **LONG_JOB).expect("record")
    workers = wait_for(lambda: network.children(agent.pid), "a worker")
    agent.signal(signal.SIGKILL)
    wait_for(lambda: not any(map(network.is_alive, workers)), "the worker's death")


def test_the_agent_links_no_gpu_library(start_agent):
    with open(f"/proc/{start_agent(model=None).pid}/maps") as maps:
        assert not [line for line in maps if "libcuda" in line or "libnvidia" in line]


@pytest.mark.parametrize("text", [
    "[agent]\nlisten=127.0.0.1:0\ntls-dir={tls}\ngrace-time=7\n",
    "\ufeff# ours\r\n\r\n[Agent]\r\nListen = 127.0.0.1:0 \r\nTLS_DIR = {tls}\r\nGrace_Time = 7s",
    "listen = 127.0.0.1:0\n  tls-dir = {tls}\ngrace time = 7s\n",
], ids=["clean", "from Windows", "no heading"])
def test_a_configuration_file_is_read_as_people_save_it(fleetbw, pki, text):
    (fleetbw.folder / "agent.conf").write_bytes(text.format(tls=pki()).encode())
    for flags, grace_s in ([], 7), (["--grace-time", "2m"], 120):
        agent = fleetbw.start(*flags, "--config", "agent.conf", program="fleetbw-agent")
        agent.wait_for_log(f"(?s)grace time of {grace_s} s.*listening on")


@pytest.mark.parametrize("args, config, message", [
    ([], "tls-dri = x", "agent.conf: unknown key 'tls-dri'; did you mean 'tls-dir'?"),
    ([], "grace-time = soon", "takes a time such as"),
    ([], "[server]", "unknown section [server]"),
    ([], "listen: here", "write `key = value`"),
    ([], "busy-hook = /no/such/hook", "not a program"),
    (["--config", "absent.conf"], "", "absent.conf: No such file"),
    (["--listen", "127.0.0.1:99999"], "", "is not ADDR:PORT"),
    (["--simulat", "gh200"], "", "did you mean --simulate"),
    (["--simulate", "hgx-h10"], "", "hgx-h100"),
    (["--simulate", "gh200", "--fault", "hnag"], "", "hang"),
])
def test_bad_settings_stop_the_agent_at_once(fleetbw, args, config, message):
    (fleetbw.folder / "agent.conf").write_text(config)
    assert message in fleetbw("--config", "agent.conf", "--listen", "127.0.0.1:0", "--tls-dir",
                              "x", *args, program="fleetbw-agent", status=2).stderr


def test_a_port_in_use_is_named(fleetbw, start_agent, pki):
    result = fleetbw("--listen", start_agent().address, "--tls-dir", pki(),
                     program="fleetbw-agent", status=2)
    assert "address already in use" in result.stderr
