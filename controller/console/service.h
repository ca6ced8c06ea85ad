/* Dispatches each call to its route's functions, on the event loop or on a worker thread, and owns
 * the state that they share. */
#pragma once

#include "console/api/api.h"

/* The arguments must outlive the service. */
struct service *service_create(uv_loop_t *loop, const struct console_config *config,
                               struct generations *generations, struct access *access,
                               const struct file_watch *files);
/* Cancels the checks and verifications, and stops the event loop when the calls under way have
 * ended. Call it once no more calls can come. */
void service_stop(struct service *service);
/* Waits for the service's threads. Call this after the event loop has stopped. */
void service_destroy(struct service *service);

/* The `admit` and `serve` callbacks of struct http_setup. */
bool service_admit(void *service, struct call *call);
void service_serve(void *service, struct call *call);

/* service_enter sets the call's `service`, with a reference to the current generation, and
 * service_leave releases it. service_serve calls them around a route's functions. */
void service_enter(const struct service *service, struct call *call);
void service_leave(struct call *call);
