/* The machine that the stand-in for NVML shows. A test fills in the library's symbol `standin`. */
#pragma once

#include <stdbool.h>

enum standin_fabric {
    FABRIC_NONE,
    FABRIC_VOLTA,  /* links to other GPUs, with the older calls and fields */
    FABRIC_HOPPER, /* links to switches, with a field for each link */
    FABRIC_BLACKWELL,
};

struct nvmlDevice_st {
    unsigned bus;
    unsigned failure; /* what asking for its handle returns */
    bool mig, display, ends_hidden;
    unsigned generation, width; /* of its link now */
    enum standin_fabric fabric;
    unsigned links, links_down; /* the last ones are down */
    unsigned link_mbps;
    unsigned remote_buses[6];
    unsigned errors_of_each_kind;
    unsigned c2c_links;
    unsigned char registration, cluster; /* the state, and every byte of the UUID */
    unsigned registration_result, clique;
    unsigned pids[4]; /* up to the first 0 */
    unsigned long long used_bytes;
};

struct standin {
    unsigned init_result;
    bool passed_through, confidential;
    unsigned count;
    struct nvmlDevice_st gpus[8];
};
