/* The agent's life: it listens, or serves one inherited socket, until a signal stops it. */
#pragma once

#include "daemon/settings.h"

/* Returns once it has stopped, and every job has ended. */
bool server_run(const struct settings *settings, struct error *error);

/* Finds what server_run would refuse in the certificate files, without listening. */
bool server_check(const struct settings *settings, struct error *error);
