#include "report/summary.h"

#include <string.h>

#include "base/stats.h"
#include "model/cell.h"

static void test_clear(void *item)
{
    g_array_unref(((struct summary_test *)item)->samples);
}

static void cohort_clear(void *item)
{
    g_ptr_array_unref(((struct summary_cohort *)item)->tests);
}

static void problem_clear(void *item)
{
    struct summary_problem *problem = item;
    g_ptr_array_unref(problem->hosts);
    g_ptr_array_unref(problem->findings);
}

struct summary *summary_create(void)
{
    struct arena *arena = arena_create();
    struct summary *summary = arena_alloc(arena, sizeof *summary);
    *summary = (struct summary){
        .arena = arena,
        .cohorts = g_ptr_array_new_with_free_func(cohort_clear),
        .problems = g_ptr_array_new_with_free_func(problem_clear),
        .silenced = g_ptr_array_new_with_free_func(problem_clear),
        .unknown = groups_create(),
        .fresh = groups_create(),
        .unfinished = groups_create(),
        .slowed = groups_create(),
        .not_in_baseline = groups_create(),
        .unchecked_floors = groups_create(),
        .slow_once = groups_create(),
        .matrices = host_matrices_create(),
        .cohorts_by_title = g_hash_table_new(g_str_hash, g_str_equal),
        .problems_by_key = g_hash_table_new(g_str_hash, g_str_equal),
    };
    return summary;
}

void summary_destroy(struct summary *summary)
{
    g_hash_table_unref(summary->problems_by_key);
    g_hash_table_unref(summary->cohorts_by_title);
    host_matrices_destroy(summary->matrices);
    groups_destroy(summary->not_in_baseline);
    groups_destroy(summary->unchecked_floors);
    groups_destroy(summary->slow_once);
    groups_destroy(summary->slowed);
    groups_destroy(summary->unknown);
    groups_destroy(summary->fresh);
    groups_destroy(summary->unfinished);
    g_ptr_array_unref(summary->silenced);
    g_ptr_array_unref(summary->problems);
    g_ptr_array_unref(summary->cohorts);
    arena_destroy(summary->arena);
}

static void add_finding(struct summary *summary, GPtrArray *problems, const char *host,
                        const Fb__FindingDigest *finding)
{
    /* The subject of gpu_missing is the GPU's slot. It is ignored, as the GPU's index is for other
     * causes, so that hosts that lack different GPUs share one problem. */
    const char *subject = finding->cause == CAUSE_GPU_MISSING ? "" : finding->subject;
    g_autofree char *key =
        g_strdup_printf("%d %u %u %s\n%s", problems == summary->silenced, finding->severity,
                        finding->cause, subject, finding->silenced);
    struct summary_problem *problem = g_hash_table_lookup(summary->problems_by_key, key);
    if (!problem) {
        problem = arena_alloc(summary->arena, sizeof *problem);
        *problem = (struct summary_problem){g_ptr_array_new(), g_ptr_array_new(), 0, true};
        g_ptr_array_add(problems, problem);
        g_hash_table_insert(summary->problems_by_key, arena_strdup(summary->arena, key), problem);
    }
    GPtrArray *hosts = problem->hosts;
    problem->distinct_hosts += hosts->len == 0 || hosts->pdata[hosts->len - 1] != host;
    g_ptr_array_add(hosts, (char *)host);
    g_ptr_array_add(problem->findings, message_copy(summary->arena, &finding->base));
    problem->same_gpus &= ((Fb__FindingDigest *)problem->findings->pdata[0])->gpus == finding->gpus;
}

static struct summary_cohort *find_cohort(struct summary *summary, const Fb__HostDigest *host)
{
    const char *name = *host->cohort ? host->cohort : host->hardware;
    g_autofree char *mark = g_strconcat("(", host_source_name(host->source), NULL);
    g_autofree char *title = host->source == SOURCE_MEASURED || strstr(name, mark)
                                 ? g_strdup(name)
                                 : g_strdup_printf("%s %s)", name, mark);
    struct summary_cohort *cohort = g_hash_table_lookup(summary->cohorts_by_title, title);
    if (cohort)
        return cohort;
    cohort = arena_alloc(summary->arena, sizeof *cohort);
    *cohort = (struct summary_cohort){.name = arena_strdup(summary->arena, name),
                                      .title = arena_strdup(summary->arena, title),
                                      .source = host->source,
                                      .tests = g_ptr_array_new_with_free_func(test_clear)};
    g_ptr_array_add(summary->cohorts, cohort);
    g_hash_table_insert(summary->cohorts_by_title, (char *)cohort->title, cohort);
    return cohort;
}

/* Returns the cohort's entry for a test, adding it if needed. All hosts list their tests in the
 * same order, so the search begins at index `*next`. A new entry is inserted there, or among the
 * test's other variants, which are sorted so that the order of the hosts changes nothing. */
static struct summary_test *find_test(struct arena *arena, GPtrArray *tests,
                                      const Fb__TestDigest *digest, guint *next)
{
    guint first_variant = G_MAXUINT, earlier_variants = 0;
    for (guint step = 0; step < tests->len; step++) {
        guint at = (*next + step) % tests->len;
        struct summary_test *test = tests->pdata[at];
        if (!g_str_equal(test->name, digest->name) || !g_str_equal(test->unit, digest->unit))
            continue;
        int order = strcmp(test->variant, digest->variant);
        if (order == 0) {
            *next = at + 1;
            return test;
        }
        test->is_split = true;
        first_variant = MIN(first_variant, at);
        earlier_variants += order < 0;
    }
    bool is_split = first_variant != G_MAXUINT;
    if (is_split)
        *next = first_variant + earlier_variants;
    struct summary_test *test = arena_alloc(arena, sizeof *test);
    *test = (struct summary_test){
        .name = arena_strdup(arena, digest->name),
        .unit = arena_strdup(arena, digest->unit),
        .variant = arena_strdup(arena, digest->variant),
        .lower_is_better = digest->lower_is_better,
        .is_split = is_split,
        .samples = g_array_new(FALSE, FALSE, sizeof(struct summary_sample)),
    };
    g_ptr_array_insert(tests, (int)(*next)++, test);
    return test;
}

static void add_figures(struct summary *summary, const char *name, const Fb__HostDigest *host)
{
    struct summary_cohort *cohort = find_cohort(summary, host);
    cohort->hosts++;
    cohort->verdicts[host->verdict]++;
    guint next = 0;
    for (size_t i = 0; i < host->n_tests; i++) {
        const Fb__TestDigest *test = host->tests[i];
        struct summary_sample sample = {name, test->median, test->worst, test->best, test->share};
        g_array_append_val(find_test(summary->arena, cohort->tests, test, &next)->samples, sample);
    }
}

const char *summary_gap(struct arena *arena, const Fb__HostDigest *host)
{
    if (!*host->gap || (host->verdict == VERDICT_FAIL && host->state == HOST_DONE))
        return NULL;
    if (host->state == HOST_DONE)
        return host->gap;
    const char *name = host_state_name(host->state);
    const char *state = g_strdelimit(arena_strdup(arena, name), "_", ' ');
    return g_str_equal(name, host->gap) ? state : arena_printf(arena, "%s, %s", state, host->gap);
}

void summary_add(struct summary *summary, const Fb__HostDigest *host)
{
    const char *name = arena_strdup(summary->arena, host->name);
    if (!summary->first_host[host->verdict])
        summary->first_host[host->verdict] = name;
    summary->sources[host->source] += !host->no_facts;
    summary->aliased += host->aliased;
    host_matrices_add(summary->matrices, host);
    for (size_t i = 0; i < host->n_findings; i++)
        add_finding(summary, summary->problems, name, host->findings[i]);
    for (size_t i = 0; i < host->n_silenced; i++)
        add_finding(summary, summary->silenced, name, host->silenced[i]);
    summary->facts_only += host->source == SOURCE_IMPORTED && strstr(host->gap, GAP_FACTS_ONLY);
    const char *gap = summary_gap(summary->arena, host);
    summary->has_work_left |= gap && !(host->order && host->order->is_only_gap);
    if (gap)
        groups_add(host->verdict == VERDICT_FAIL ? summary->unfinished : summary->unknown, gap,
                   name, NULL);
    else if (host->state == HOST_FRESH)
        groups_add(summary->fresh, "only the facts were read and judged", name, NULL);
    if (host->soak_slowed_gpus)
        groups_add(summary->slowed, gpus_name(summary->arena, host->soak_slowed_gpus), name, NULL);
    if (host->cells_remeasured && host->n_findings + host->n_silenced == 0)
        groups_add(summary->slow_once, "slow once, normal when measured again", name, NULL);
    if (host->not_in_baseline)
        groups_add(summary->not_in_baseline, "the baseline has no results to compare with", name,
                   NULL);
    g_autoptr(GString) floors = g_string_new(NULL);
    for (size_t i = 0; i < host->n_unchecked_floors; i++)
        g_string_append_printf(floors, "%s%s", i ? ", " : "", host->unchecked_floors[i]);
    if (floors->len)
        groups_add(summary->unchecked_floors, floors->str, name, NULL);
    if (*host->cohort || host->n_tests)
        add_figures(summary, name, host);
}

static void finish_test(void *item, void *unused)
{
    struct summary_test *test = item;
    const struct summary_sample *samples = (struct summary_sample *)test->samples->data;
    size_t count = test->samples->len, limited = 0;
    g_autofree double *medians = g_new(double, 2 * count);
    double *shares = medians + count;
    test->lowest = test->highest = samples[0].median;
    for (size_t i = 0; i < count; i++) {
        medians[i] = samples[i].median;
        if (samples[i].share > 0)
            shares[limited++] = samples[i].share;
        double low = test->lower_is_better ? samples[i].best : samples[i].worst;
        double high = test->lower_is_better ? samples[i].worst : samples[i].best;
        test->lowest = MIN(test->lowest, low);
        test->highest = MAX(test->highest, high);
    }
    test->median = stats_median(medians, count);
    test->share = stats_median(shares, limited);
}

static int compare_cohorts(const void *a, const void *b)
{
    const struct summary_cohort *first = *(struct summary_cohort *const *)a;
    const struct summary_cohort *second = *(struct summary_cohort *const *)b;
    if (first->hosts != second->hosts)
        return first->hosts > second->hosts ? -1 : 1;
    return strcmp(first->title, second->title);
}

static int compare_problems(const void *a, const void *b)
{
    const struct summary_problem *first = *(struct summary_problem *const *)a;
    const struct summary_problem *second = *(struct summary_problem *const *)b;
    uint32_t severities[] = {((Fb__FindingDigest *)first->findings->pdata[0])->severity,
                             ((Fb__FindingDigest *)second->findings->pdata[0])->severity};
    if (severities[0] != severities[1])
        return severities[0] > severities[1] ? -1 : 1;
    return (first->distinct_hosts < second->distinct_hosts) -
           (first->distinct_hosts > second->distinct_hosts);
}

void summary_finish(struct summary *summary)
{
    for (guint i = 0; i < summary->cohorts->len; i++)
        g_ptr_array_foreach(((struct summary_cohort *)summary->cohorts->pdata[i])->tests,
                            finish_test, NULL);
    g_ptr_array_sort(summary->cohorts, compare_cohorts);
    g_ptr_array_sort(summary->problems, compare_problems);
    g_ptr_array_sort(summary->silenced, compare_problems);
    groups_sort(summary->unknown);
    groups_sort(summary->unfinished);
    groups_sort(summary->slowed);
    groups_sort(summary->unchecked_floors);
}
