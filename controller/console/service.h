/* Answers calls: on the loop where that is quick, and otherwise through a worker. */
#pragma once

#include "console/api.h"

/* The arguments must outlive the service. */
struct service *service_create(uv_loop_t *loop, const struct scope *scope, struct access *access);
/* Cancels the checks. Call it once no more calls can come. */
void service_stop(struct service *service);
/* Once the loop has run out. */
void service_destroy(struct service *service);

/* As struct http_setup describes them. */
bool service_admit(void *service, struct call *call);
void service_serve(void *service, struct call *call);
