/* NCCL, loaded at run time, and this process's ranks of one communicator. The calls keep the
 * contract of their namesakes in backend/collective.h. Nothing here needs CUDA. */
#pragma once

#include "backend/collective.h"
#include "nccl/api.h"

struct nccl;

/* What a session asks of the GPUs. */
struct nccl_gpus {
    void *context;
    /* Makes it this thread's current one. */
    bool (*select)(void *context, uint32_t gpu, struct error *);
    /* Whether the stream has done all its work. It does not wait. */
    bool (*query)(void *context, struct CUstream_st *stream, bool *idle, struct error *);
};

struct nccl_member {
    uint32_t rank, gpu;
    struct CUstream_st *stream;
    void *src, *dst;
};

/* Loads nothing yet, but sets environment variables: call it before any thread starts. With
 * `loopback`, the process passes for a host of its own, and talks through loopback alone. */
struct nccl *nccl_create(const char *library, bool loopback, struct nccl_gpus gpus);
void nccl_destroy(struct nccl *nccl);

bool nccl_load(struct nccl *nccl, struct error *error);
bool nccl_offer(struct nccl *nccl, GBytes **token, struct error *error);
bool nccl_join(struct nccl *nccl, GBytes *token, uint32_t ranks, const struct nccl_member *members,
               size_t count, struct error *error);
bool nccl_queue(struct nccl *nccl, Fb__Engine engine, uint64_t size_bytes, struct error *error);
bool nccl_wait(struct nccl *nccl, double patience_s, struct error *error);
void nccl_describe(struct nccl *nccl, struct arena *arena, Fb__Transport *transport);
void nccl_leave(struct nccl *nccl);
