#include "report/sections/main_figures.h"

#include "base/stats.h"
#include "model/cell.h"
#include "model/partners.h"
#include "model/suites.h"
#include "model/test_variant.h"
#include "report/figure_text.h"
#include "report/groups.h"
#include "report/integrity_words.h"
#include "report/sections/marks.h"
#include "report/sections/physical_limits.h"
#include "report/sections/untested.h"
#include "report/wording.h"

/* The tests to show, the most important first: one for each part of a host, and then a second. */
static const char *const MAIN_TESTS[] = {
    "host_to_device_memcpy_ce",
    "device_to_device_memcpy_write_ce",
    "device_local_copy",
    "multinode_nccl_all_reduce",
    "multinode_device_to_device_memcpy_read_ce",
    "device_to_host_memcpy_ce",
    "nccl_all_reduce",
    "compute_tensor_bf16",
    "compute_fp32",
    "multinode_nccl_sendrecv",
    "storage_to_device_read_direct",
    "device_to_device_memcpy_read_ce",
    "host_to_all_memcpy_ce",
    "host_device_latency_sm",
    "device_to_device_latency_sm",
};

/* Rows of lower rank are shown first. A test in MAIN_TESTS has its index as its rank. */
enum {
    RANK_QUOTED = -1, /* a finding quotes it */
    RANK_HAS_NORMAL = G_N_ELEMENTS(MAIN_TESTS),
    RANK_OTHER,
};

/* One variant of a test, over a group of similar hosts. */
struct row {
    const char *name, *unit, *variant;
    bool lower_is_better;
    bool is_split; /* the group has another variant of the test */
    int rank;
    GArray *figures, *shares; /* of double; the shares are of the limit */
    struct normal_range normal;
    double worst;
    enum verdict worst_severity; /* of the finding that `worst` is part of; else VERDICT_UNKNOWN */
};

/* The hosts that have the same GPUs, platform and cohort. */
struct host_group {
    const char *key, *hardware, *platform, *platform_note;
    bool has_model;
    GPtrArray *hosts; /* of const char * */
    GPtrArray *rows;  /* each a struct row */
    struct groups *notes;
    struct integrity_summary integrity;
    struct untested untested;
};

struct main_figures {
    struct arena *arena;
    GPtrArray *groups;
    bool lists_untested;
};

static void clear_row(void *item)
{
    struct row *row = item;
    g_array_unref(row->figures);
    g_array_unref(row->shares);
}

static void clear_group(void *item)
{
    struct host_group *group = item;
    g_ptr_array_unref(group->hosts);
    g_ptr_array_unref(group->rows);
    groups_destroy(group->notes);
}

struct main_figures *main_figures_create(bool lists_untested)
{
    struct arena *arena = arena_create();
    struct main_figures *figures = arena_alloc(arena, sizeof *figures);
    *figures =
        (struct main_figures){arena, g_ptr_array_new_with_free_func(clear_group), lists_untested};
    return figures;
}

void main_figures_destroy(struct main_figures *figures)
{
    g_ptr_array_unref(figures->groups);
    arena_destroy(figures->arena);
}

static struct host_group *find_group(struct main_figures *figures, const struct host_result *host,
                                     const Fb__HostDigest *digest)
{
    struct arena *arena = figures->arena;
    const char *hardware = wording_hardware(arena, digest);
    const char *key =
        arena_printf(arena, "%s\n%s\n%s", hardware, host->platform ? host->platform : "",
                     host->cohort ? host->cohort : "");
    for (size_t i = 0; i < figures->groups->len; i++)
        if (g_str_equal(((struct host_group *)figures->groups->pdata[i])->key, key))
            return figures->groups->pdata[i];
    struct host_group *group = arena_alloc(arena, sizeof *group);
    *group =
        (struct host_group){key,
                            hardware,
                            arena_strdup(arena, host->platform),
                            arena_strdup(arena, host->platform_note),
                            .has_model = host_result_gpu(host, 0) && host_result_gpu(host, 0)->name,
                            .hosts = g_ptr_array_new(),
                            .rows = g_ptr_array_new_with_free_func(clear_row),
                            .notes = groups_create()};
    g_ptr_array_add(figures->groups, group);
    return group;
}

static struct row *find_row(struct arena *arena, struct host_group *group,
                            const Fb__TestResult *result)
{
    const char *variant = test_variant(arena, result);
    int place = -1; /* in order among the test's other variants, or else at the end */
    for (int i = 0; i < (int)group->rows->len; i++) {
        struct row *row = group->rows->pdata[i];
        if (!g_str_equal(row->name, result->name))
            continue;
        int order = g_strcmp0(row->variant, variant);
        if (order == 0)
            return row;
        row->is_split = true;
        if (order < 0)
            place = i + 1;
        else if (place < 0)
            place = i;
    }
    struct row *row = arena_alloc(arena, sizeof *row);
    *row = (struct row){arena_strdup(arena, result->name),
                        arena_strdup(arena, result->unit),
                        variant,
                        result->lower_is_better,
                        .is_split = place >= 0,
                        .rank = RANK_OTHER,
                        .figures = g_array_new(FALSE, FALSE, sizeof(double)),
                        .shares = g_array_new(FALSE, FALSE, sizeof(double))};
    for (int i = 0; i < (int)G_N_ELEMENTS(MAIN_TESTS); i++)
        if (g_str_equal(MAIN_TESTS[i], result->name))
            row->rank = i;
    g_ptr_array_insert(group->rows, place, row);
    return row;
}

static void add_normal(struct row *row, struct normal_range normal)
{
    if (normal.high <= 0)
        return;
    row->normal.low = row->normal.high > 0 ? MIN(row->normal.low, normal.low) : normal.low;
    row->normal.high = MAX(row->normal.high, normal.high);
    row->rank = MIN(row->rank, RANK_HAS_NORMAL);
}

/* A sweep has no single figure, and so gets no row. The integrity tests get a sentence. */
static void add_test(struct arena *arena, struct host_group *group, const struct host_result *host,
                     const struct host_test *test)
{
    const Fb__TestResult *result = test->result;
    if (test_checks_integrity(catalogue_find(result->name)))
        return;
    g_auto(Marks) marks;
    marks_init(&marks, host, result, false);
    struct row *row = NULL;
    for (size_t i = 0; i < result->n_cells; i++) {
        const Fb__Cell *cell = result->cells[i];
        const struct finding *finding = g_hash_table_lookup(marks.findings, cell);
        if (!cell_has_figure(cell) || (cell->params && !cell_nic(cell)) ||
            !(finding || partners_cell_counts(result, i)))
            continue;
        row = row ? row : find_row(arena, group, result);
        double value = cell->value, limit = physical_limits_of_cell(test, i).value;
        if (!row->figures->len || (value > row->worst) == row->lower_is_better) {
            row->worst = value;
            row->worst_severity = finding ? finding->severity : VERDICT_UNKNOWN;
        }
        if (finding && finding->cells[0].cell == cell)
            row->rank = RANK_QUOTED;
        g_array_append_val(row->figures, value);
        if (limit > 0)
            g_array_append_val(row->shares, (double){value / limit});
    }
    if (row && test->derived)
        add_normal(row, test->derived->normal);
}

void main_figures_add(struct main_figures *figures, const struct host_result *host,
                      const Fb__HostDigest *digest)
{
    struct host_group *group = find_group(figures, host, digest);
    g_ptr_array_add(group->hosts, arena_strdup(figures->arena, host->name));
    for (size_t i = 0; i < host->tests->len; i++)
        add_test(figures->arena, group, host, &g_array_index(host->tests, struct host_test, i));
    for (const char **note = wording_host_notes(figures->arena, host); *note; note++)
        groups_add(group->notes, *note, host->name, NULL);
    integrity_words_add(&group->integrity, host);
    if (figures->lists_untested)
        untested_add(figures->arena, &group->untested, host);
}

/* Returns whether the row at `index` is among the first `rows` by rank. A row of RANK_OTHER is
 * shown only if all the rows fit, or if too few rows have a better rank. */
static bool is_shown(const struct host_group *group, size_t index, size_t rows)
{
    const struct row *row = group->rows->pdata[index];
    size_t ahead = 0, ranked = 0;
    for (size_t i = 0; i < group->rows->len; i++) {
        const struct row *other = group->rows->pdata[i];
        ahead += other->rank < row->rank || (other->rank == row->rank && i < index);
        ranked += other->rank < RANK_OTHER;
    }
    return ahead < rows &&
           (row->rank < RANK_OTHER || group->rows->len <= rows || ranked < MAIN_FIGURES_ROWS_MIN);
}

static double median_of(GArray *values)
{
    return stats_median((double *)values->data, values->len);
}

/* The optional columns that the table has. */
struct columns {
    bool median, normal, share;
};

static void add_row(const struct document *document, struct table *table, const struct row *row,
                    struct columns columns)
{
    table_row(table,
              test_variant_title(document->arena, row->name, row->is_split ? row->variant : ""),
              row->unit, NULL);
    if (columns.median)
        table_cell(table, "%s", figure_text(median_of(row->figures)).text);
    table_cell(table, "%s%s", row->worst_severity ? "*" : "", figure_text(row->worst).text);
    if (document->colour && row->worst_severity)
        table_style(table, row->worst_severity == VERDICT_FAIL ? STYLE_CELL_FAIL : STYLE_CELL_WARN);
    if (columns.normal)
        table_cell(table, "%s",
                   row->normal.high > 0 ? figure_text_of_range(row->normal).text : "-");
    if (row->shares->len)
        table_cell(table, "%.0f%%", 100 * median_of(row->shares));
    else if (columns.share)
        table_cell(table, "-");
}

static void add_table(struct document *document, const struct host_group *group, size_t rows)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    struct columns columns = {.normal = group->platform != NULL};
    bool marked = false;
    for (size_t i = 0; i < group->rows->len; i++) {
        struct row *row = group->rows->pdata[i];
        if (!is_shown(group, i, rows))
            continue;
        g_ptr_array_add(shown, row);
        columns.median |= row->figures->len > 1;
        columns.share |= row->shares->len > 0;
        marked |= row->worst_severity != VERDICT_UNKNOWN;
    }
    if (!shown->len)
        return;
    struct table *table = table_create(0, "llr");
    table_row(table, "", "", columns.median ? "median" : "figure", NULL);
    if (columns.median)
        table_cell(table, "worst");
    if (columns.normal)
        table_cell(table, "normal");
    if (columns.share)
        table_cell(table, "of limit");
    for (size_t i = 0; i < shown->len; i++)
        add_row(document, table, shown->pdata[i], columns);
    document_add_table(document, table, true);
    if (marked)
        document_add(document, BLOCK_PARAGRAPH, "* This figure is part of a finding.");
}

static void add_group(struct document *document, const struct host_group *group, size_t rows)
{
    g_autofree char *hosts = hosts_fold(group->hosts, SIZE_MAX);
    document_add(document, BLOCK_HOST_HEADING, "%s: %s", hosts, group->hardware);
    if (group->platform)
        document_add(document, BLOCK_PARAGRAPH, "Platform: %s.%s%s", group->platform,
                     group->platform_note ? " " : "",
                     group->platform_note ? group->platform_note : "");
    else if (!group->has_model)
        document_add(document, BLOCK_PARAGRAPH,
                     "Platform: unknown, since the results do not name a GPU's model.");
    else
        document_add(
            document, BLOCK_PARAGRAPH,
            "Platform: fleetbw's table lacks this board, so its normal figures are unknown.");
    for (size_t i = 0; i < group->notes->list->len; i++) {
        const struct group *note = group->notes->list->pdata[i];
        g_autofree char *whose = hosts_fold(note->names, SIZE_MAX);
        if (note->names->len < group->hosts->len)
            document_add(document, BLOCK_PARAGRAPH, "%s: %s", whose, note->key);
        else
            document_add(document, BLOCK_PARAGRAPH, "%s", note->key);
    }
    add_table(document, group, rows);
    document_add_space(document);
    const char *integrity = integrity_words_summary(document->arena, &group->integrity);
    if (integrity)
        document_add(document, BLOCK_PARAGRAPH, "%s", integrity);
    untested_add_sentence(document, &group->untested);
}

void main_figures_add_section(struct document *document, const struct main_figures *figures,
                              size_t rows)
{
    for (size_t i = 0; i < figures->groups->len; i++)
        add_group(document, figures->groups->pdata[i], rows);
}
