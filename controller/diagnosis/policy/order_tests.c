/* Checks that a host ran the tests and the soak of an order; see order_check.h. */
#include <math.h>
#include <string.h>

#include "catalogue/round_kinds.h"
#include "diagnosis/policy/order_check.h"
#include "model/cell.h"
#include "net/protocol.h"

/* How an agent with no storage-dir begins its reason for waiving a storage test. */
static const char NO_STORAGE_FOLDER[] = "no folder is named";

static bool needs_peer_access(const struct test *test)
{
    return topology_needs_two_gpus(test) && test_path(test) != PATH_ALL_GPUS &&
           test->engine != FB__ENGINE__STAGED;
}

static bool is_built_for_nvlink_domain(const struct diagnosis *diagnosis)
{
    bool built = platform_board(platform_named_gpu(diagnosis->facts))->joins_hosts;
    for (size_t i = 0; i < diagnosis->gpus; i++)
        built |= diagnosis->facts->gpus[i]->domain || diagnosis->facts->gpus[i]->domain_gap;
    return built;
}

/* A board of modules that has RDMA ports usually has one beside each GPU, so a GPU without one may
 * have lost it. Only the order can say that it was built with fewer. */
static bool needs_a_port_for_each_gpu(const struct diagnosis *diagnosis,
                                      const struct policy_order *order)
{
    return platform_board(platform_named_gpu(diagnosis->facts))->modules &&
           diagnosis->facts->n_nics && (!order->nics || order->nics >= diagnosis->gpus);
}

/* Returns a mask of the GPUs that should have a figure in the test. */
static uint32_t expected_gpus(const struct diagnosis *diagnosis, const struct policy_order *order,
                              const struct test *test)
{
    const Fb__HostFacts *facts = diagnosis->facts;
    bool by_port = round_kind_of_test(test)->uses_verbs && host_source(facts) != SOURCE_IMPORTED &&
                   !needs_a_port_for_each_gpu(diagnosis, order);
    for (size_t i = 0; i < facts->n_nics; i++)
        by_port &= g_strcmp0(facts->nics[i]->state, "active") == 0;
    uint32_t gpus = 0;
    for (size_t i = 0; i < diagnosis->gpus; i++)
        gpus |= !by_port || facts->gpus[i]->nic ? place_mask((int)i) : 0;
    return gpus;
}

/* Returns which tests this host is not built to run, if the test is one of them; or NULL. It goes
 * by the hardware, since a test is also waived when software is missing or a link is lost. */
static const char *find_excuse(const struct diagnosis *diagnosis, const struct policy_order *order,
                               const struct test *test, const Fb__TestResult *result)
{
    const Fb__Gpu *gpu = platform_named_gpu(diagnosis->facts);
    if (!gpu || (result && result->n_cells))
        return NULL;
    bool geforce = strstr(gpu->name, "GeForce") != NULL;
    bool lone = diagnosis->gpus == 1 && !diagnosis->facts->hidden_gpus;
    if (test->scope == SCOPE_NVLINK && !is_built_for_nvlink_domain(diagnosis))
        return "tests of NVLink between hosts";
    if (gpu->compute_capability && gpu->compute_capability < topology_least_capability(test))
        return "tests for newer GPUs";
    if (lone && topology_needs_two_gpus(test))
        return "tests that need two GPUs";
    if (geforce && (needs_peer_access(test) || test->engine == FB__ENGINE__STORAGE_DIRECT))
        return "tests of peer access and GPUDirect Storage, which GeForce cards lack";
    if (!expected_gpus(diagnosis, order, test))
        return "tests of RDMA, as no GPU has a port beside it";
    if (result && g_str_has_prefix(result->reason, NO_STORAGE_FOLDER))
        return "tests of storage, as the agent has no storage-dir";
    return NULL;
}

static bool lacks_built_in_access(const struct diagnosis *diagnosis)
{
    bool lacks = false;
    for (size_t i = 0; i < diagnosis->facts->n_paths; i++)
        lacks |= diagnosis->facts->paths[i]->has_access && !diagnosis->facts->paths[i]->access;
    return lacks && platform_board(platform_named_gpu(diagnosis->facts))->joins_all;
}

/* Returns what keeps the test from counting as measured, to follow its name; or NULL. */
static const char *find_lack(const struct diagnosis *diagnosis, const struct policy_order *order,
                             const struct test *test, const Fb__TestResult *result)
{
    struct arena *arena = diagnosis->arena;
    if (!result)
        return "was not run";
    if (result->status == FB__TEST_RESULT__STATUS__WAIVED)
        return arena_printf(arena, "was waived: %s", result->reason);
    uint32_t measured = 0;
    for (size_t i = 0; i < result->n_cells; i++) {
        /* A collective's figure names no GPU, and two halves leave out an odd one. */
        uint32_t gpus = test->pattern == PATTERN_BISECT ? 0 : cell_own_gpus(result->cells[i]);
        if (cell_has_figure(result->cells[i]))
            measured |= gpus ? gpus : protocol_selected_gpus(diagnosis->host->request);
    }
    for (size_t i = 0; i < diagnosis->gpus; i++)
        if (diagnosis->facts->gpus[i]->unusable)
            measured &= ~place_mask((int)i);
    uint32_t missing = expected_gpus(diagnosis, order, test) & ~measured;
    if (missing)
        return arena_printf(arena, "has no figure for %s%s%s", gpus_name(arena, missing),
                            *result->reason ? ": " : "", result->reason);
    return needs_peer_access(test) && lacks_built_in_access(diagnosis)
               ? "left out pairs that have no peer access"
               : NULL;
}

static void add_excuse(struct diagnosis *diagnosis, const char *excuse)
{
    struct order_outcome *outcome = &diagnosis->host->order;
    for (size_t i = 0; i < outcome->n_excused; i++)
        if (g_str_equal(outcome->excused[i], excuse))
            return;
    MESSAGE_APPEND(diagnosis->arena, outcome, excused, excuse);
}

/* Returns whether the host was soaked at all. */
static bool check_soak(struct diagnosis *diagnosis, uint32_t ordered_s)
{
    bool soaked = diagnosis->host->soak->len > 0;
    double whole_s = floor(host_result_soaked_s(diagnosis->host));
    uint32_t soaked_s = (uint32_t)CLAMP(whole_s, 0, REQUEST_SOAK_MAX_S);
    const char *ordered = order_time_words(diagnosis->arena, ordered_s);
    if (!soaked)
        order_add_gap(diagnosis, "the order needs a soak of %s, and there was none", ordered);
    else if (soaked_s < ordered_s)
        order_add_gap(diagnosis, "the order needs a soak of %s, and it lasted %s", ordered,
                      order_time_words(diagnosis->arena, soaked_s));
    return soaked;
}

void order_check_tests(struct diagnosis *diagnosis, const struct policy_order *order)
{
    unsigned suites = order->suites;
    if (order->soak_s && check_soak(diagnosis, order->soak_s))
        suites |= SUITE_SOAK;
    const char *first = NULL;
    size_t lacking = 0;
    for (size_t i = 0; i < catalogue_count(); i++) {
        const struct test *test = catalogue_at(i);
        bool named = order_names(order, test->name);
        if (!named && !(test->suites & suites))
            continue;
        const struct host_test *found = host_result_test(diagnosis->host, test->name);
        const Fb__TestResult *result = found ? found->result : NULL;
        const char *excuse = named ? NULL : find_excuse(diagnosis, order, test, result);
        const char *lack = excuse ? NULL : find_lack(diagnosis, order, test, result);
        if (excuse)
            add_excuse(diagnosis, excuse);
        if (lack && !lacking++)
            first = arena_printf(diagnosis->arena, "%s %s", test->name, lack);
    }
    if (lacking)
        order_add_gap(diagnosis, "%zu ordered test%s not measured (%s)", lacking,
                      lacking == 1 ? " was" : "s were", first);
}
