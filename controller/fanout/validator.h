/* Checks one job's messages as they come from an agent. Later code can then safely use their
 * indices, compute with their numbers, quote their text, and hold all of one host's in memory.
 * Pure. */
#pragma once

#include "base/error.h"
#include "proto/wire.pb-c.h"

/* The largest honest job, every test on 32 GPUs and then a soak, is well within these caps. Items
 * are cells, samples, fields from a later release and so on. */
enum {
    VALIDATOR_RECORDS_MAX = 4096,
    VALIDATOR_BYTES_MAX = 32 << 20,
    VALIDATOR_ITEMS_MAX = 500000,
    VALIDATOR_TESTS_MAX = 256,
    VALIDATOR_CELLS_MAX = 65536,
    VALIDATOR_TEST_CELLS_MAX = 4096,
    VALIDATOR_POINTS_MAX = 2000,
    VALIDATOR_NUMBER_TYPES_MAX = 64, /* that compute_integrity checked on one GPU */

    /* For a record of facts. A job that gives no tests may have three times as much in all. */
    VALIDATOR_FACTS_BYTES_MAX = 256 << 10,
    VALIDATOR_FACTS_ITEMS_MAX = 8192,

    /* Longer text is cut, so that a message which quotes it is still small enough to be stored. */
    VALIDATOR_TEXT_MAX_BYTES = 1024,
};

struct validator {
    bool gives_tests;
    uint32_t next_sequence;
    bool has_facts;
    size_t gpus; /* how many GPUs the records may refer to */
    size_t size_bytes, items, tests, cells, points;
    size_t unchanged_bytes; /* the latest record's encoded size; 0 if accepting it changed it */
};

void validator_init(struct validator *validator, const Fb__JobRequest *request,
                    uint32_t from_sequence);

/* Accepts the next record, or fails with STATUS_INVALID. It cuts long text, and rounds a
 * vanishingly small number to 0. An accepted record has no body if its kind is from a later
 * release. */
bool validator_accept(struct validator *validator, Fb__Record *record, struct error *error);

/* Checks the reply to a group's step in the same way. It also removes any field that this release
 * does not know, since parts of a reply go to other hosts and into their results. */
bool validator_check_reply(Fb__GroupReply *reply, struct error *error);

/* Cuts text in place to VALIDATOR_TEXT_MAX_BYTES. `text` is UTF-8, or NULL. Returns whether it was
 * longer. */
bool validator_cut_text(char *text);
