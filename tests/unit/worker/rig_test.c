#include "unit.h"

#include "worker/rig.h"

enum {
    GPUS = 10
};

/* Keeps only who reaches whom, and refuses a ninth connection at either end, as CUDA does. */
struct peering {
    struct backend backend;
    gpu_set reaches[GPUS];
};

static int connections(const struct peering *peering, uint32_t gpu)
{
    gpu_set peers = peering->reaches[gpu];
    for (uint32_t other = 0; other < GPUS; other++)
        peers |= peering->reaches[other] & GPU_BIT(gpu) ? GPU_BIT(other) : 0;
    return __builtin_popcount(peers);
}

static bool set_peer_access(struct backend *backend, uint32_t gpu, uint32_t peer, bool on,
                            struct error *error)
{
    struct peering *peering = (struct peering *)backend;
    assert_int_equal(!(peering->reaches[gpu] & GPU_BIT(peer)), on);
    peering->reaches[gpu] ^= GPU_BIT(peer);
    return (connections(peering, gpu) <= 8 && connections(peering, peer) <= 8) ||
           error_set(error, STATUS_UNSUPPORTED, "too many peers");
}

static void destroy(struct backend *backend)
{
}

static void every_pair_of_ten_gpus_connects_within_the_limit_of_eight_peers(void **state)
{
    static const struct backend_ops OPS = {.set_peer_access = set_peer_access, .destroy = destroy};
    g_autoptr(Arena) arena = arena_create();
    Fb__HostFacts *facts = message_new(arena, &fb__host_facts__descriptor);
    for (int gpu = 0; gpu < GPUS; gpu++)
        MESSAGE_APPEND(arena, facts, gpus, message_new(arena, &fb__gpu__descriptor));
    struct peering peering = {.backend = {.ops = &OPS}};
    struct rig rig;
    rig_init(&rig, &peering.backend);
    rig.facts = facts;

    Fb__Endpoint src = FB__ENDPOINT__INIT, dst = FB__ENDPOINT__INIT;
    Fb__Flow flow = {.src = &src, .dst = &dst}, *flows[] = {&flow};
    const Fb__Round round = {.n_flows = 1, .flows = flows};
    for (uint32_t pair = 0; pair < GPUS * GPUS; pair++) {
        flow.initiator = src.index = pair / GPUS;
        dst.index = pair % GPUS;
        struct error error;
        assert_true(rig_connect(&rig, &round, &error));
        assert_true(src.index == dst.index || peering.reaches[src.index] & GPU_BIT(dst.index));
    }
    rig_fini(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_ten_gpus_connects_within_the_limit_of_eight_peers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
