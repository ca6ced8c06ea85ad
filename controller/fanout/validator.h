/* Checks one job's records as they come from an agent, so that what reads them later can index by
 * them, and can hold all of one host's in memory. */
#pragma once

#include "common/error.h"
#include "proto/wire.pb-c.h"

/* The largest honest job, every test on 32 GPUs and then a soak, is well within these. */
enum {
    VALIDATOR_RECORDS_MAX = 4096,
    VALIDATOR_BYTES_MAX = 32 << 20,
    VALIDATOR_MESSAGES_MAX = 500000, /* cells, samples and so on, over all the records */
};

struct validator {
    uint32_t next_sequence;
    size_t gpus; /* that records may refer to */
    size_t size_bytes;
    size_t messages;
};

void validator_init(struct validator *validator, uint32_t from_sequence);

/* Takes the next record, or fails with STATUS_INVALID. Every enum of one that passes has a value
 * that this release knows, but its body may be unset, for a kind of record from a later one. */
bool validator_accept(struct validator *validator, const Fb__Record *record, struct error *error);

/* Likewise for the reply to a group's step, which is not kept. */
bool validator_check_reply(const Fb__GroupReply *reply, struct error *error);
