/* Watches the GPUs from a thread of its own, so that real work is noticed within milliseconds,
 * whatever the worker is waiting for.
 *
 * The driver lists a new compute process some 90 ms before that process's first allocation, and the
 * worker must die within that time. So the watch asks for the list and nothing more: while the
 * newcomer makes its context, any call to the driver can wait longer than that. Programs that only
 * monitor, such as nvidia-smi, are never listed. */
#pragma once

#include "backend/backend.h"
#include "catalogue/round.h"

struct newcomer_watch;

/* Called at most once, on the watch's thread. `reason` names the GPU and the process. */
typedef void newcomer_callback(void *context, const char *reason);

/* Starts watching `gpus`. The backend must have `read_processes`, and outlive the watch. */
struct newcomer_watch *newcomer_watch_start(struct backend *backend, gpu_set gpus,
                                            newcomer_callback *callback, void *context);
/* Waits for the thread to end, and frees the watch, which may be NULL. */
void newcomer_watch_stop(struct newcomer_watch *watch);
