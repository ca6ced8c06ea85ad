/* Plants faults of random kind, place and size in simulated fleets of every model, and prints what
 * the diagnosis made of them; does so for faults that a whole fleet shares; then counts its false
 * alarms on healthy fleets; and last plants faults in networks.
 *
 * Usage: bench-confusion [FAULTY_HOSTS [HEALTHY_HOSTS [SEED [NETWORKS]]]]
 * With BENCH_VERBOSE set, it also prints each host that it got wrong. */
#include <stdio.h>
#include <stdlib.h>

#include "model/cell.h"
#include "model/shared_link.h"
#include "network.h"
#include "noise.h"
#include "plant.h"

static const char *const MODELS[] = {"hgx-h100",   "hgx-a100",     "dgx1-v100",
                                     "pcie-l40s",  "pcie-rtx4090", "gh200",
                                     "gb200-tray", "hgx-b200",     "aws-p5"};
enum {
    MODEL_COUNT = G_N_ELEMENTS(MODELS),
    MISSED = CAUSE_COUNT,
    FAULTS_MAX = 2
};
static const char *const LINKS[DISTURBANCE_COUNT] = {"quiet links", "shared links",
                                                     "long slow spells"};
static const size_t SICK_FLEETS[] = {6, 16, 48, 120};
static const size_t HEALTHY_FLEETS[] = {1, 2, 3, 8, 32, 100, 400};
static const size_t SHARING_FLEETS[] = {1, 3, 8};
static const double SERIOUS = 0.10;
/* Other traffic that takes less than 15% of a link's mean is no fault, and should get a note. A
 * short measurement may meet more than its share of slow periods, so from 12% a warning is right
 * too. */
static const double HEAVY_TRAFFIC = 0.15, NEARLY_HEAVY_TRAFFIC = 0.12;

struct planted {
    struct noise noise;
    size_t n_faults;
    struct fault faults[FAULTS_MAX];
    char words[128];
};

struct bench {
    GRand *random;
    char *tests;
    struct job_run healthy[MODEL_COUNT];
    size_t named[CAUSE_COUNT][CAUSE_COUNT + 1]; /* of serious faults: planted, by what was found */
    size_t slight, extra_findings, sick_hosts;
    size_t sharing, shared_found, shared_named, shared_graded; /* hosts with a shared fault */
    struct {
        size_t planted, noted, warned, blamed, unseen;
    } light; /* links with less than HEAVY_TRAFFIC, on hosts that are otherwise quiet */
    struct {
        size_t planted, warned, failed;
    } added; /* the same traffic on disturbed hosts, where the two losses add up */
    size_t healthy_hosts;
    struct outcomes {
        size_t hosts, noted, retested, warned, failed;
    } outcomes[DISTURBANCE_COUNT]; /* of the healthy hosts */
};

static void distort(struct member *member, Fb__TestResult *result, bool second_pass)
{
    struct planted *planted = member->context;
    for (size_t i = 0; i < planted->n_faults; i++)
        fault_distort(&planted->faults[i], result);
    noise_add(&planted->noise, result);
}

static void infect(struct bench *bench, struct member *member, const struct job_run *healthy)
{
    struct planted *planted = member->context;
    size_t wanted =
        healthy->facts->n_gpus > 1 && g_rand_int_range(bench->random, 0, 5) == 0 ? 2 : 1;
    for (; planted->n_faults < wanted; planted->n_faults++) {
        struct fault *fault = &planted->faults[planted->n_faults];
        fault_draw(bench->random, healthy, planted->n_faults ? &planted->faults[0] : NULL, fault);
        if (*fault->word && *planted->words)
            g_strlcat(planted->words, " ", sizeof planted->words);
        g_strlcat(planted->words, fault->word, sizeof planted->words);
        if (fault->gpu < 0 || fault->cause == CAUSE_GPU_MISSING)
            wanted = 1;
        member->job.hangs = fault->hangs ? fault->hangs : member->job.hangs;
    }
    member->job.faults = planted->words;
}

static void show(const struct member *member, const char *why)
{
    const struct planted *planted = member->context;
    if (!g_getenv("BENCH_VERBOSE"))
        return;
    printf("%s, %s:", member->job.model, why);
    for (size_t i = 0; i < planted->n_faults; i++) {
        printf(" %s on %d", cause_name(planted->faults[i].cause), planted->faults[i].gpu);
        if (planted->faults[i].loss)
            printf(" by %.1f%%", 100 * planted->faults[i].loss);
    }
    printf(" [%s], with %s\n", planted->words, LINKS[planted->noise.disturbance]);
    for (size_t i = 0; i < member->host->findings->len; i++)
        printf("    %s\n", g_array_index(member->host->findings, struct finding, i).message);
}

/* Returns a finding that locates the fault, with its own cause if there is one; or NULL. */
static const struct finding *find_finding(const struct member *member, const struct fault *fault,
                                          const struct job_run *healthy)
{
    const GArray *findings = member->host->findings;
    const struct finding *found = NULL;
    for (size_t k = 0; k < findings->len && !(found && found->cause == fault->cause); k++) {
        const struct finding *finding = &g_array_index(findings, struct finding, k);
        if (fault_is_placed_by(fault, healthy->facts, member->host, finding))
            found = finding;
    }
    return found;
}

/* Whether the host has a note, and the link that has the other traffic is one of its reasons. */
static bool is_noted(const struct host_result *host, const struct fault *fault)
{
    const struct host_test *link = host_result_test(host, "host_to_device_memcpy_ce");
    if (!link || !shared_link_note(host->arena, host))
        return false;
    for (size_t i = 0; i < link->result->n_cells; i++)
        if ((fault->gpu < 0 || link->result->cells[i]->dst == fault->gpu) &&
            shared_link_sharing(host, link->result, link->result->cells[i]) == SHARING_LIGHT)
            return true;
    return false;
}

static void score_light(struct bench *bench, const struct member *member, const struct fault *fault,
                        const struct finding *found)
{
    if (((const struct planted *)member->context)->noise.disturbance != DISTURBANCE_NONE) {
        bench->added.planted++;
        bench->added.warned += found && found->severity == VERDICT_WARN;
        bench->added.failed += found && found->severity == VERDICT_FAIL;
        if (found)
            show(member, "light sharing on a disturbed host");
        return;
    }
    bench->light.planted++;
    if (!found && is_noted(member->host, fault))
        bench->light.noted++;
    else if (found && found->cause == CAUSE_UNSTEADY &&
             fault_traffic_loss(fault) >= NEARLY_HEAVY_TRAFFIC)
        bench->light.warned++;
    else {
        ++*(found ? &bench->light.blamed : &bench->light.unseen);
        show(member, "light sharing misjudged");
    }
}

static void score_sick(struct bench *bench, const struct member *member,
                       const struct job_run *healthy)
{
    const struct planted *planted = member->context;
    const GArray *findings = member->host->findings;
    bench->sick_hosts++;
    size_t troubles = planted->n_faults + (planted->noise.disturbance != DISTURBANCE_NONE);
    bench->extra_findings += findings->len - MIN(findings->len, troubles);
    if (findings->len > troubles)
        show(member, "too many findings");
    for (size_t i = 0; i < planted->n_faults; i++) {
        const struct fault *fault = &planted->faults[i];
        const struct finding *finding = find_finding(member, fault, healthy);
        size_t found = finding ? finding->cause : MISSED;
        if (fault->cause == CAUSE_UNSTEADY && fault_traffic_loss(fault) < HEAVY_TRAFFIC) {
            score_light(bench, member, fault, finding);
        } else if (fault_cost(fault, healthy) < SERIOUS) {
            bench->slight++;
        } else {
            bench->named[fault->cause][found]++;
            if (found != fault->cause)
                show(member, "misjudged");
        }
    }
}

static bool was_retested(const struct host_result *host)
{
    for (size_t t = 0; t < host->tests->len; t++) {
        const Fb__TestResult *result = g_array_index(host->tests, struct host_test, t).result;
        for (size_t i = 0; i < result->n_cells; i++)
            if (result->cells[i]->n_attempts)
                return true;
    }
    return false;
}

static void score_healthy(struct bench *bench, const struct member *member)
{
    enum disturbance disturbance = ((const struct planted *)member->context)->noise.disturbance;
    const struct host_result *host = member->host;
    struct outcomes *outcomes = &bench->outcomes[disturbance];
    bench->healthy_hosts++;
    outcomes->hosts++;
    outcomes->noted += shared_link_note(host->arena, host) != NULL;
    outcomes->retested += was_retested(host);
    outcomes->warned += host->verdict == VERDICT_WARN;
    outcomes->failed += host->verdict == VERDICT_FAIL;
    if (host->verdict == VERDICT_FAIL ||
        (host->verdict == VERDICT_WARN && disturbance != DISTURBANCE_SPELLS))
        show(member, "healthy");
}

static void run_fleet(struct bench *bench, const struct job_run *healthy, size_t count, size_t sick)
{
    g_autofree struct member *members = g_new0(struct member, count);
    g_autofree struct planted *planted_hosts = g_new0(struct planted, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = (struct member){
            {healthy->model, .tests = bench->tests}, distort, .context = &planted_hosts[i]};
        noise_init(&planted_hosts[i].noise, bench->random);
        if (i < sick)
            infect(bench, &members[i], healthy);
        member_measure(&members[i], "host",
                       *planted_hosts[i].words || members[i].job.hangs ? NULL : healthy);
    }
    members_judge(members, count, NULL);
    for (size_t i = 0; i < count; i++) {
        if (i < sick)
            score_sick(bench, &members[i], healthy);
        else
            score_healthy(bench, &members[i]);
    }
    members_fini(members, count);
}

static void score_shared(struct bench *bench, const struct member *member,
                         const struct shared_fault *shared)
{
    const GArray *findings = member->host->findings;
    bool named = false;
    for (size_t i = 0; i < findings->len; i++)
        named |= g_array_index(findings, struct finding, i).cause == shared->fault.cause;
    bool graded = shared->verdict == VERDICT_UNKNOWN || member->host->verdict == shared->verdict;
    bench->sharing++;
    bench->shared_found += findings->len > 0;
    bench->shared_named += named;
    bench->shared_graded += findings->len > 0 && graded;
    if (!named || !graded)
        show(member, "shared");
}

static void run_sharing_fleet(struct bench *bench, const struct job_run *healthy, size_t count)
{
    struct shared_fault shared;
    shared_fault_draw(bench->random, healthy, count, &shared);
    struct job_run sick = {healthy->model, shared.fault.word, .tests = bench->tests};
    job_run_execute(&sick);
    g_autofree struct member *members = g_new0(struct member, count);
    g_autofree struct planted *planted_hosts = g_new0(struct planted, count);
    for (size_t i = 0; i < count; i++) {
        planted_hosts[i] = (struct planted){.n_faults = 1, .faults = {shared.fault}};
        g_strlcpy(planted_hosts[i].words, shared.fault.word, sizeof planted_hosts[i].words);
        noise_init(&planted_hosts[i].noise, bench->random);
        members[i] =
            (struct member){{healthy->model, planted_hosts[i].words, .tests = bench->tests},
                            distort,
                            .context = &planted_hosts[i]};
        member_measure(&members[i], "host", &sick);
    }
    members_judge(members, count, NULL);
    for (size_t i = 0; i < count; i++)
        score_shared(bench, &members[i], &shared);
    members_fini(members, count);
    job_run_fini(&sick);
}

static void print_results(const struct bench *bench)
{
    size_t total = 0, found = 0, right = 0;
    printf(
        "SIMULATED fleets. Faults that cost 10%% or more, and what was found on the right GPU:\n");
    for (size_t planted = 0; planted < CAUSE_COUNT; planted++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (size_t named = 0; named <= CAUSE_COUNT; named++) {
            size_t count = bench->named[planted][named];
            if (count)
                g_string_append_printf(line, "  %s %zu",
                                       named == MISSED ? "MISSED" : cause_name(named), count);
            total += count;
            found += named == MISSED ? 0 : count;
            right += named == planted ? count : 0;
        }
        if (line->len)
            printf("  %-16s%s\n", cause_name(planted), line->str);
    }
    printf("%zu faults: %.2f%% found on the right GPU, %.2f%% with the right cause\n", total,
           100.0 * found / MAX(total, 1), 100.0 * right / MAX(total, 1));
    printf(
        "%zu more cost less. %zu findings beyond one for each fault or disturbance, on %zu hosts\n",
        bench->slight, bench->extra_findings, bench->sick_hosts);
    printf("%zu lightly shared links, which lose under 15%% and are no fault: %zu noted, %zu "
           "warned from 12%% on, %zu with a wrong finding, %zu with nothing\n",
           bench->light.planted, bench->light.noted, bench->light.warned, bench->light.blamed,
           bench->light.unseen);
    printf("%zu more are on disturbed hosts, where the losses add up: %zu warned, %zu failed\n",
           bench->added.planted, bench->added.warned, bench->added.failed);
    double percent = 100.0 / MAX(bench->sharing, 1);
    printf("%zu hosts whose whole fleet shares a fault: %.2f%% found, %.2f%% with the right cause, "
           "%.2f%% with the right verdict\n",
           bench->sharing, percent * bench->shared_found, percent * bench->shared_named,
           percent * bench->shared_graded);
    for (size_t i = 0; i < DISTURBANCE_COUNT; i++) {
        const struct outcomes *outcomes = &bench->outcomes[i];
        printf("%zu healthy hosts with %s: %zu noted, %zu measured again, %zu warned, %zu failed\n",
               outcomes->hosts, LINKS[i], outcomes->noted, outcomes->retested, outcomes->warned,
               outcomes->failed);
    }
}

int main(int argc, char **argv)
{
    size_t sick_hosts = argc > 1 ? strtoul(argv[1], NULL, 10) : 1500;
    size_t healthy_hosts = argc > 2 ? strtoul(argv[2], NULL, 10) : 30000;
    struct bench bench = {g_rand_new_with_seed(argc > 3 ? strtoul(argv[3], NULL, 10) : 1),
                          .tests = fleet_usual_tests()};
    for (size_t m = 0; m < MODEL_COUNT; m++) {
        bench.healthy[m] = (struct job_run){MODELS[m], .tests = bench.tests};
        job_run_execute(&bench.healthy[m]);
    }
    for (size_t fleet = 0; bench.sick_hosts < sick_hosts; fleet++) {
        size_t count = SICK_FLEETS[fleet / MODEL_COUNT % G_N_ELEMENTS(SICK_FLEETS)];
        run_fleet(&bench, &bench.healthy[fleet % MODEL_COUNT], count,
                  g_rand_int_range(bench.random, 1, (int)count / 3 + 1));
    }
    for (size_t fleet = 0; bench.sharing < sick_hosts; fleet++)
        run_sharing_fleet(&bench, &bench.healthy[fleet % MODEL_COUNT],
                          SHARING_FLEETS[fleet / MODEL_COUNT % G_N_ELEMENTS(SHARING_FLEETS)]);
    /* Each size of fleet gets as many hosts as the others, so lone hosts weigh as much as any. */
    for (size_t turn = 0; bench.healthy_hosts < healthy_hosts; turn++) {
        size_t count = HEALTHY_FLEETS[turn / MODEL_COUNT % G_N_ELEMENTS(HEALTHY_FLEETS)];
        for (size_t hosts = 0; hosts < MIN(healthy_hosts / 50, 400); hosts += count)
            run_fleet(&bench, &bench.healthy[turn % MODEL_COUNT], count, 0);
    }
    print_results(&bench);
    network_bench(bench.random, argc > 4 ? strtoul(argv[4], NULL, 10) : 20);
    for (size_t m = 0; m < MODEL_COUNT; m++)
        job_run_fini(&bench.healthy[m]);
    g_free(bench.tests);
    g_rand_free(bench.random);
    return 0;
}
