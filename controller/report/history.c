#include "report/history.h"

#include <inttypes.h>

#include "model/cell.h"
#include "model/gpu_match.h"
#include "report/figure_text.h"
#include "report/json/host_json.h"
#include "report/json/json_values.h"
#include "report/overview.h"
#include "report/text/table.h"
#include "report/text/text.h"

struct history {
    struct arena *arena;
    const char *name;
    size_t runs;
    char *const *tests;
    json_t *entries;
    GPtrArray *replacements; /* of const char *: sentences, newest first */
    /* These three describe the oldest run added so far that has its GPUs' UUIDs; NULL until then.
     */
    const Fb__HostFacts *later_facts;
    json_t *later_entry;
    const char *later_words;
    struct table *verdicts;
    GPtrArray *titles; /* of const char *, one for each test */
    GPtrArray *trends; /* each a struct table, in the same order */
};

struct history *history_create(const char *name, size_t runs, char *const *tests)
{
    struct arena *arena = arena_create();
    struct history *history = arena_alloc(arena, sizeof *history);
    *history = (struct history){
        .arena = arena,
        .name = name,
        .runs = runs,
        .tests = tests,
        .entries = json_array(),
        .verdicts = table_create(2, "rl"),
        .replacements = g_ptr_array_new(),
        .titles = g_ptr_array_new(),
        .trends = g_ptr_array_new_with_free_func((GDestroyNotify)table_destroy),
    };
    table_row(history->verdicts, "RUN", "MEASURED (UTC)", "VERDICT", "WHAT", NULL);
    return history;
}

void history_destroy(struct history *history)
{
    json_decref(history->entries);
    table_destroy(history->verdicts);
    g_ptr_array_unref(history->replacements);
    g_ptr_array_unref(history->titles);
    g_ptr_array_unref(history->trends);
    arena_destroy(history->arena);
}

static void start_row(struct table *table, const struct host_result *host)
{
    g_autofree char *time = text_time(host->measured_ms / 1000);
    table_row(table, NULL);
    table_cell(table, "%" PRId64, host->run_id);
    table_cell(table, "%.16s", time);
}

static void add_verdict(struct history *history, const struct run_info *run,
                        const struct host_result *host)
{
    g_autofree char *work = text_of_plan(run->plan);
    g_autoptr(GString) what = g_string_new(work);
    if (host_source(host->facts) == SOURCE_SIMULATED)
        g_string_append(what, ", simulated");
    if (host->state != HOST_DONE)
        g_string_append_printf(what, ", %s", host_state_name(host->state));
    for (size_t i = 0; i < host->findings->len; i++) {
        const struct finding *finding = &g_array_index(host->findings, struct finding, i);
        g_string_append_printf(what, ", %s%s%s", cause_name(finding->cause),
                               finding->gpus ? " on " : "",
                               gpus_name(history->arena, finding->gpus));
    }
    start_row(history->verdicts, host);
    table_cell(history->verdicts, "%s", verdict_name(host->verdict));
    table_cell(history->verdicts, "%s", what->str);
}

static struct table *find_trend(struct history *history, const char *title)
{
    unsigned index = 0;
    if (g_ptr_array_find_with_equal_func(history->titles, title, g_str_equal, &index))
        return history->trends->pdata[index];
    struct table *table = table_create(2, "rlrrl");
    table_row(table, "RUN", "MEASURED (UTC)", "MEDIAN", "WORST", "SETTINGS", NULL);
    g_ptr_array_add(history->titles, arena_strdup(history->arena, title));
    g_ptr_array_add(history->trends, table);
    return table;
}

/* Each row shows its settings, since figures measured with different settings are not comparable.
 */
static void add_trend(struct history *history, const struct host_result *host,
                      const Fb__TestResult *result, double median, double worst)
{
    g_autofree char *title =
        g_strdup_printf("%s (%s%s)", result->name, result->unit,
                        host_source(host->facts) == SOURCE_SIMULATED ? ", simulated" : "");
    struct table *table = find_trend(history, title);
    start_row(table, host);
    table_cell(table, "%s", figure_text_in(result->unit, median).text);
    table_cell(table, "%s", figure_text_in(result->unit, worst).text);
    const Fb__Settings *settings = result->settings;
    const struct test *test = catalogue_find(result->name);
    const char *method = test && test_method_version(test) > 1 && result->method_version
                             ? arena_printf(history->arena, ", method %u", result->method_version)
                             : "";
    table_cell(table, "%u MiB%s%s%s", settings ? settings->buffer_mib : 0, method,
               settings && settings->effort == FB__EFFORT__EFFORT_BRIEF ? ", brief" : "",
               result->status == FB__TEST_RESULT__STATUS__OK ? "" : ", partly measured");
}

static json_t *add_tests(struct history *history, const struct host_result *host)
{
    g_autoptr(GPtrArray) main_tests = overview_tests(host);
    json_t *tests = json_array();
    for (size_t i = 0; i < host->tests->len; i++) {
        const Fb__TestResult *result = g_array_index(host->tests, struct host_test, i).result;
        if (history->tests && !g_strv_contains((const char *const *)history->tests, result->name))
            continue;
        json_t *test = json_of_test_heading(result);
        json_array_append_new(tests, test);
        double median = 0;
        double worst = 0;
        if (!overview_digest(result, &median, &worst))
            continue;
        json_object_set_new(test, "median", json_real(median));
        json_object_set_new(test, "worst", json_real(worst));
        if (history->tests || g_ptr_array_find(main_tests, result, NULL))
            add_trend(history, host, result, median, worst);
    }
    return tests;
}

static const char *name_device(const Fb__Gpu *gpu)
{
    return gpu->serial ? gpu->serial : gpu->uuid;
}

static json_t *describe_device(const Fb__Gpu *gpu)
{
    return json_pack("{ss ss*}", "uuid", gpu->uuid, "serial", gpu->serial);
}

/* Records each slot whose GPU in `later_facts` differs from its GPU in `earlier`. */
static void note_replacements(struct history *history, const Fb__HostFacts *earlier)
{
    const Fb__HostFacts *later = history->later_facts;
    json_t *replaced = json_array();
    for (size_t i = 0; i < later->n_gpus; i++) {
        int then = gpu_match_place(earlier, later, (int)i);
        const Fb__Gpu *new = later->gpus[i], *old = then >= 0 ? earlier->gpus[then] : NULL;
        if (!old || !old->uuid || !new->uuid || g_str_equal(old->uuid, new->uuid))
            continue;
        g_ptr_array_add(history->replacements,
                        arena_printf(history->arena, "%s: gpu%zu is %s, and was %s",
                                     history->later_words, i, name_device(new), name_device(old)));
        json_array_append_new(replaced, json_pack("{si ss* so so}", "gpu", (int)i, "pci_address",
                                                  new->pci_address, "from", describe_device(old),
                                                  "to", describe_device(new)));
    }
    if (json_array_size(replaced))
        json_object_set(history->later_entry, "replaced", replaced);
    json_decref(replaced);
}

void history_add_earlier(struct history *history, const struct host_result *host)
{
    if (history->later_facts && gpu_match_has_uuids(host->facts))
        note_replacements(history, host->facts);
}

void history_add(struct history *history, const struct run_info *run,
                 const struct host_result *host)
{
    add_verdict(history, run, host);
    json_t *entry =
        json_pack("{so so ss ss ss ss* so so}", "run", json_of_run(run), "measured_at",
                  json_of_time(host->measured_ms), "source",
                  host_source_name(host_source(host->facts)), "state", host_state_name(host->state),
                  "verdict", verdict_name(host->verdict), "reason", host->gap, "findings",
                  json_of_findings(host, host->findings), "tests", add_tests(history, host));
    json_array_append_new(history->entries, entry);
    history_add_earlier(history, host);
    if (gpu_match_has_uuids(host->facts)) {
        history->later_facts = message_copy(history->arena, &host->facts->base);
        history->later_entry = entry;
        history->later_words = arena_printf(history->arena, "%s %" PRId64,
                                            run->plan->imported_files ? "import" : "run", run->id);
    }
}

void history_print(const struct history *history, FILE *out)
{
    size_t shown = json_array_size(history->entries);
    if (shown < history->runs)
        text_line(out, "%s: the newest %zu of %zu runs", history->name, shown, history->runs);
    else
        text_line(out, "%s: %zu run%s", history->name, shown, text_plural(shown));
    table_print(history->verdicts, out);
    if (history->replacements->len)
        fputs("\nReplaced GPUs\n", out);
    for (size_t i = 0; i < history->replacements->len; i++)
        text_wrapped(out, 4, "  %s", (const char *)history->replacements->pdata[i]);
    if (history->tests && history->titles->len == 0)
        text_wrapped(out, 0,
                     "These runs have no single figure for those tests; 'fleetbw report RUN' shows "
                     "sweeps and other tables.");
    for (size_t i = 0; i < history->titles->len; i++) {
        fputc('\n', out);
        text_line(out, "%s", (const char *)history->titles->pdata[i]);
        table_print(history->trends->pdata[i], out);
    }
}

json_t *history_json(const struct history *history)
{
    return json_pack("{ss sO}", "host", history->name, "history", history->entries);
}
