/* Simulated memory that several hosts reach. What a buffer holds lies in a segment, with what other
 * hosts need to know of its GPU: the rate of its links, the flows on them, and its faults. */
#pragma once

#include "backend/sharing.h"
#include "sim/segment.h"
#include "sim/work.h"

struct sim_shared {
    struct sim_segment *segment;
    bool imported, multicast;
    uint32_t granted;   /* a bit for each GPU of this host */
    uint32_t added;     /* likewise, to multicast memory */
    GPtrArray *members; /* of multicast memory that is whole: struct buffer */
};

/* Each gives a buffer for sim_buffer_destroy, or NULL. */
struct buffer *sim_shared_create(const struct sim_machine *machine, uint32_t gpu,
                                 uint64_t size_bytes, struct error *error);
struct buffer *sim_shared_create_multicast(uint32_t members, uint64_t size_bytes,
                                           struct error *error);
struct buffer *sim_shared_import(const struct handle *handle, uint64_t size_bytes, bool multicast,
                                 struct error *error);
void sim_shared_destroy(struct sim_shared *shared);
struct handle sim_shared_handle(const struct buffer *buffer);

bool sim_shared_add_member(struct buffer *multicast, uint32_t gpu, struct error *error);
bool sim_shared_bind(struct buffer *multicast, const struct buffer *pool, struct error *error);

/* The leader stores a gate's value. The others wait for it in real time, and give false if it does
 * not come. */
bool sim_shared_pass_gate(const struct shared_gate *gate);

/* For one end of the work, which is shared. Notes whether it is `far`, and the faults there. */
bool sim_shared_admit(struct sim_work *work, struct buffer *buffer, bool is_source,
                      struct error *error);
/* Counts far work among the flows that leave the gate of `work->gate`. */
void sim_shared_enlist(const struct sim_work *work);
/* Its fair part of the links that it crosses, in bytes a second. */
double sim_shared_rate(const struct sim_work *work);

/* Brings what the buffer holds up to date, if it is shared. */
void sim_shared_read(struct buffer *buffer);
/* Changes each pool behind a shared buffer, while no other host can. */
typedef void sim_change(void *context, struct buffer *pool);
void sim_shared_write(struct buffer *buffer, sim_change *change, void *context);
