/* Storage on a real file. It makes no CUDA call: the backend says where its buffers are. */
#pragma once

#include "backend/storage.h"

struct disk_host {
    struct backend *backend;
    /* Where the span starts: for the CPU or, when `*on_gpu` is set, for its GPU. */
    char *(*address)(struct span span, bool *on_gpu);
    /* Makes the GPU that holds the span current on the calling thread. */
    bool (*enter)(struct backend *backend, struct span span, struct error *error);
    const char *cufile; /* the library's name */
};

/* As the backend's storage_open. */
struct storage *disk_open(const struct disk_host *host, const char *folder, uint64_t size_bytes,
                          struct error *error);
