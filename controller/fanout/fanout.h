/* Runs one job on many agents from one event loop, with bounded connections and a deadline for each
 * host. A dropped TLS connection is dialled again and attaches to the running job. */
#pragma once

#include <uv.h>

#include "base/arena.h"
#include "base/error.h"
#include "fanout/ssh/client.h"
#include "model/host_state.h"
#include "model/target.h"
#include "proto/wire.pb-c.h"

struct fanout;

struct fanout_host {
    const struct target *target;
    uint32_t from_sequence; /* how many of its records are already stored */
};

/* How the agents are reached: over TLS, unless one of the last two is set. */
struct fanout_transport {
    const char *tls_dir; /* this controller's ca.pem, cert.pem and key.pem */
    /* The last credentials that could be read, used if `tls_dir` cannot be; may be NULL. */
    struct tls_last_good *tls_last_good;
    /* If set, the one host is this machine and is not dialled. This is the agent's path and
     * arguments, NULL-terminated; it is run over a socket pair, with no TLS. */
    char **local_agent_argv;
    struct ssh_client *ssh; /* starts an agent on each host, whose job ends with its connection */
};

struct fanout_options {
    struct fanout_transport transport;
    /* With `attach` set, no job is started, and a host whose agent does not know the job ends as
     * HOST_INTERRUPTED. `from_sequence` is ignored: each host has its own. */
    const Fb__JobRequest *request;
    uint32_t parallel; /* hosts with a job at once; 0 for as many as connections allow */
    /* For each host, counted from dialling, less any time that it waited for this controller; 0 for
     * none. */
    uint64_t timeout_ms;
    uint32_t stagger_ms; /* the least time between two hosts' starts */
    bool leave;          /* hang up once the job has begun, ending the host as HOST_RUNNING */
};

/* What became of one host. */
struct fanout_outcome {
    enum host_state state;
    /* Omits the host's name, so that equal outcomes can be grouped; "" when done. */
    const char *reason;
    const char *agent_version;   /* NULL when the agent never answered */
    const Fb__Hello *hello;      /* NULL when the agent never answered */
    int64_t certificate_expires; /* Unix time, in seconds; 0 when unknown */
};

enum fanout_storing {
    FANOUT_STORING,
    FANOUT_STORED,
    FANOUT_NOT_STORED, /* the host's results are not stored, and never will be */
};

/* `host` is an index into the hosts given. Arguments last until the call returns. A callback may
 * cancel or pause the fan-out. on_dialling, on_request and on_progress are optional. */
struct fanout_observer {
    void (*on_dialling)(void *context, size_t host);
    /* May adjust a shallow copy of the request for this host, each time that it is to be sent. */
    void (*on_request)(void *context, size_t host, struct arena *arena, Fb__JobRequest *request);
    /* Gets each record once, in order, after it has been validated. `encoded` is the same record
     * as bytes, or NULL. */
    void (*on_record)(void *context, size_t host, const Fb__Record *record, GBytes *encoded);
    void (*on_progress)(void *context, size_t host, uint32_t done, uint32_t total);
    /* Gets the replies of a multi-node job, whose steps the controller sends. Returning false ends
     * the host as one that broke the protocol. */
    bool (*on_reply)(void *context, size_t host, const Fb__GroupReply *reply);
    /* Called exactly once for each host. */
    void (*on_outcome)(void *context, size_t host, const struct fanout_outcome *outcome);
    /* Called last of all. The fan-out frees itself after it. */
    void (*on_done)(void *context);
    void *context;
    /* Optional. Returns whether everything that a host sent, up to its outcome, is on disk. An
     * agent that keeps results is then told so; on_done waits a few seconds at most for that. */
    enum fanout_storing (*ask_storing)(void *context, size_t host);
};

/* Starts the job on every host. It either fails at once, as with unreadable certificates, or calls
 * on_done exactly once, later. The hosts and all that the options point to must last until then. It
 * raises the process's limit on open files, and expects SIGPIPE to be ignored. */
struct fanout *fanout_start(uv_loop_t *loop, const struct fanout_host *hosts, size_t count,
                            const struct fanout_options *options,
                            const struct fanout_observer *observer, struct error *error);

/* Sends a step of a multi-node job, which ends if its connection does. Does nothing once the host
 * has its outcome. */
void fanout_step(struct fanout *fanout, size_t host, const Fb__GroupStep *step);
/* Cancels the job on every agent, and dials no more. Every outcome follows within 3 s. */
void fanout_cancel(struct fanout *fanout);
/* Hangs up on every agent, leaving the jobs as they are. The hosts end as HOST_RUNNING. */
void fanout_abandon(struct fanout *fanout);
/* Stops or resumes reading from the agents, so that a slow store bounds memory. */
void fanout_pause(struct fanout *fanout, bool paused);
