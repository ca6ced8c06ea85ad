#include "report/sections/sign_off_section.h"

#include <string.h>

#include "model/fault.h"
#include "report/renderer.h"
#include "report/text/table.h"
#include "report/text/text.h"

enum {
    FINDINGS_MAX = 4,      /* in one row's reason */
    HOSTS_MAX_BYTES = 2000 /* of one list of hosts */
};

/* In the order of the sheet's rows. */
enum decision {
    DECISION_REJECT,
    DECISION_UNDECIDED,
    DECISION_ACCEPT,
    DECISION_COUNT
};

static const struct {
    const char *name, *outcome;
} DECISIONS[DECISION_COUNT] = {
    {"REJECT", "rejected"}, {"Undecided", "undecided"}, {"Accept", "accepted"}};

struct row {
    const char *host, *reason, *serials;
    enum host_source source;
};

struct sign_off {
    struct arena *arena;
    const struct report *report;
    GHashTable *open_faults;      /* a host's name to its most severe open fault */
    GArray *rows[DECISION_COUNT]; /* each a struct row */
    struct groups *orders;        /* hosts by their order's terms, one to a line */
    struct groups *excused;       /* hosts by the ordered tests that do not apply to them */
    GPtrArray *without_order;     /* names */
    GPtrArray *held_back;         /* names of the hosts that an earlier fault decides */
};

struct sign_off *sign_off_create(const struct report *report)
{
    const struct report_options *options = report->options;
    struct arena *arena = arena_create();
    struct sign_off *sheet = arena_alloc(arena, sizeof *sheet);
    *sheet = (struct sign_off){arena,
                               report,
                               g_hash_table_new(g_str_hash, g_str_equal),
                               .orders = groups_create(),
                               .excused = groups_create(),
                               .without_order = g_ptr_array_new(),
                               .held_back = g_ptr_array_new()};
    for (size_t i = 0; i < DECISION_COUNT; i++)
        sheet->rows[i] = g_array_new(FALSE, FALSE, sizeof(struct row));
    for (size_t i = 0; options->open_faults && i < options->open_faults->len; i++) {
        Fb__Fault *fault = options->open_faults->pdata[i];
        const Fb__Fault *known = g_hash_table_lookup(sheet->open_faults, fault->host);
        if (!fault_silence_holds(fault, fault->silence, options->now_ms) &&
            (!known || fault->finding->severity > known->finding->severity))
            g_hash_table_insert(sheet->open_faults, fault->host, fault);
    }
    return sheet;
}

void sign_off_destroy(struct sign_off *sheet)
{
    for (size_t i = 0; i < DECISION_COUNT; i++)
        g_array_unref(sheet->rows[i]);
    g_hash_table_unref(sheet->open_faults);
    groups_destroy(sheet->orders);
    groups_destroy(sheet->excused);
    g_ptr_array_unref(sheet->without_order);
    g_ptr_array_unref(sheet->held_back);
    arena_destroy(sheet->arena);
}

/* Appends the messages of the findings of that severity, or of any if it is VERDICT_UNKNOWN. */
static void append_findings(GString *reason, const char *prefix, Fb__FindingDigest **findings,
                            size_t count, enum verdict severity)
{
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if ((!severity || findings[i]->severity == severity) && listed++ < FINDINGS_MAX)
            g_string_append_printf(
                reason, " %s%s",
                findings[i]->was_warning ? "Warning, which the order does not allow: " : prefix,
                findings[i]->message);
    if (listed > FINDINGS_MAX)
        g_string_append_printf(reason, " And %zu more.", listed - FINDINGS_MAX);
}

/* Returns why a host that did not fail cannot be accepted, or NULL. */
static const char *find_doubt(const struct sign_off *sheet, const Fb__HostDigest *host)
{
    const struct run_info *run = sheet->report->run;
    if (host->verdict == VERDICT_UNKNOWN)
        return summary_gap(sheet->arena, host);
    if (host->state != HOST_DONE)
        return "only its facts were read";
    if (run && run->plan->verifies)
        return "this run measured only what its open faults needed";
    return host->verdict == VERDICT_WARN && host->order->warnings_fail
               ? "the order allows no warning, and one is still open"
               : NULL;
}

static enum decision decide(const struct sign_off *sheet, const Fb__HostDigest *host,
                            GString *reason, struct tally *tally)
{
    if (host->verdict == VERDICT_FAIL) {
        append_findings(reason, "", host->findings, host->n_findings, VERDICT_FAIL);
        return DECISION_REJECT;
    }
    const Fb__Fault *fault = g_hash_table_lookup(sheet->open_faults, host->name);
    const char *doubt = find_doubt(sheet, host);
    bool failing = fault && fault->finding->severity == VERDICT_FAIL;
    if (failing || (fault && host->order->warnings_fail && !doubt)) {
        g_string_append_printf(reason, "A fault from run %" G_GINT64_FORMAT " is still open: %s",
                               fault->evidence_run, fault->finding->message);
        g_ptr_array_add(sheet->held_back, arena_strdup(sheet->arena, host->name));
        /* A policy's fault may be from another order than this sheet's. */
        bool by_policy = fault->policy || fault->finding->cause == CAUSE_POLICY;
        bool rejected = failing && !by_policy;
        tally->rejected += rejected;
        tally->undecided += !rejected;
        return rejected ? DECISION_REJECT : DECISION_UNDECIDED;
    }
    if (doubt)
        g_string_append_printf(reason, "Could not be decided: %s.", doubt);
    else
        g_string_append(reason, "Meets the order.");
    append_findings(reason, "Warning: ", host->findings, host->n_findings, VERDICT_WARN);
    append_findings(reason, "Silenced by the policy: ", host->silenced, host->n_silenced,
                    VERDICT_UNKNOWN);
    for (size_t i = 0; i < host->n_unchecked_floors; i++)
        g_string_append_printf(reason, "%s%s%s",
                               i ? ", " : " Floors not checked: ", host->unchecked_floors[i],
                               i + 1 == host->n_unchecked_floors ? "." : "");
    return doubt ? DECISION_UNDECIDED : DECISION_ACCEPT;
}

/* A no-break space keeps each serial on one line with its part's name. */
static const char *describe_serials(struct arena *arena, const Fb__OrderDigest *order)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (*order->chassis_serial)
        g_string_append_printf(text, "chassis\u00a0%s", order->chassis_serial);
    for (size_t i = 0; i < order->n_gpu_serials; i++)
        if (*order->gpu_serials[i])
            g_string_append_printf(text, "%sgpu%zu\u00a0%s", text->len ? ", " : "", i,
                                   order->gpu_serials[i]);
    return text->len ? arena_strdup(arena, text->str) : "not known";
}

void sign_off_add(struct sign_off *sheet, const Fb__HostDigest *host, struct tally *tally)
{
    char *name = arena_strdup(sheet->arena, host->name);
    if (!host->order) {
        g_ptr_array_add(sheet->without_order, name);
        return;
    }
    g_autoptr(GString) terms = g_string_new(NULL);
    for (size_t i = 0; i < host->order->n_terms; i++) {
        g_autofree char *term = text_printable(host->order->terms[i]);
        g_string_append_printf(terms, "%s%s", i ? "\n" : "", term);
    }
    groups_add(sheet->orders, terms->str, name, NULL);
    for (size_t i = 0; i < host->order->n_excused; i++)
        groups_add(sheet->excused, host->order->excused[i], name, NULL);
    g_autoptr(GString) reason = g_string_new(NULL);
    enum decision decision = decide(sheet, host, reason, tally);
    const struct row row = {name, arena_strdup(sheet->arena, g_strchug(reason->str)),
                            describe_serials(sheet->arena, host->order), host->source};
    g_array_append_val(sheet->rows[decision], row);
}

static void add_totals(struct document *document, const struct sign_off *sheet)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t hosts = 0, simulated = 0;
    for (size_t d = 0; d < DECISION_COUNT; d++) {
        const GArray *rows = sheet->rows[d];
        hosts += rows->len;
        if (rows->len)
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", rows->len,
                                   DECISIONS[d].outcome);
        for (size_t i = 0; i < rows->len; i++)
            simulated += g_array_index(rows, struct row, i).source == SOURCE_SIMULATED;
    }
    document_add(document, BLOCK_HEADING, "Sign-off sheet%s", simulated ? " (simulated)" : "");
    document_add(document, BLOCK_PARAGRAPH, "%zu host%s: %s.", hosts, text_plural(hosts), text->str)
        ->style = STYLE_HEADING;
}

/* Returns " for " and the group's hosts, or "" if it has all of the sheet's. */
static const char *name_hosts(struct arena *arena, const struct sign_off *sheet,
                              const struct group *group)
{
    const struct group *first = sheet->orders->list->pdata[0];
    if (sheet->orders->list->len == 1 && group->names->len == first->names->len)
        return "";
    g_autofree char *hosts = group_fold(group, HOSTS_MAX_BYTES);
    return arena_printf(arena, " for %s", hosts);
}

static void add_orders(struct document *document, const struct sign_off *sheet)
{
    for (size_t i = 0; i < sheet->orders->list->len; i++) {
        const struct group *group = sheet->orders->list->pdata[i];
        document_add(document, BLOCK_PARAGRAPH,
                     "The order%s:", name_hosts(document->arena, sheet, group));
        g_auto(GStrv) terms = g_strsplit(group->key, "\n", -1);
        for (char **term = terms; *term; term++) {
            g_auto(GStrv) parts = g_strsplit(*term, ": ", 2);
            document_add_item(document, parts[0], parts[1] ? parts[1] : "");
        }
    }
    for (size_t i = 0; i < sheet->excused->list->len; i++) {
        const struct group *group = sheet->excused->list->pdata[i];
        document_add(document, BLOCK_PARAGRAPH, "Left out%s: %s.",
                     name_hosts(document->arena, sheet, group), group->key);
    }
}

static void add_names(struct document *document, const char *title, const GPtrArray *names)
{
    g_autofree char *hosts = names->len ? hosts_fold(names, HOSTS_MAX_BYTES) : NULL;
    if (hosts)
        document_add(document, BLOCK_PARAGRAPH, "%s (%u host%s): %s.", title, names->len,
                     text_plural(names->len), hosts);
}

static void add_rows(struct document *document, const struct sign_off *sheet)
{
    struct table *table = table_create(2, "l");
    table_row(table, "Host", "Decision", "Reason", "Serials", NULL);
    document_add_table(document, table, true);
    for (size_t d = 0; d < DECISION_COUNT; d++) {
        g_autoptr(GPtrArray) omitted = g_ptr_array_new();
        for (size_t i = 0; i < sheet->rows[d]->len; i++) {
            const struct row *row = &g_array_index(sheet->rows[d], struct row, i);
            const char *decision = row->source == SOURCE_MEASURED
                                       ? DECISIONS[d].name
                                       : arena_printf(document->arena, "%s (%s)", DECISIONS[d].name,
                                                      host_source_name(row->source));
            if (table_rows(table) <= SIGN_OFF_ROWS_MAX)
                table_row(table, row->host, decision, row->reason, row->serials, NULL);
            else
                g_ptr_array_add(omitted, (char *)row->host);
        }
        add_names(document,
                  arena_printf(document->arena, "Also %s, with no room for their rows",
                               DECISIONS[d].outcome),
                  omitted);
    }
    add_names(document, "No order applies to the rest", sheet->without_order);
}

void sign_off_add_section(struct document *document, const struct sign_off *sheet)
{
    if (!sheet->orders->list->len)
        return;
    if (document->format == FORMAT_TEXT) {
        add_names(document, "NOT ACCEPTED while an earlier fault is open", sheet->held_back);
        return;
    }
    document_add(document, BLOCK_HTML, "<section class=\"sign-off\">\n");
    add_totals(document, sheet);
    add_orders(document, sheet);
    add_rows(document, sheet);
    document_add(document, BLOCK_HTML,
                 "<p class=\"signatures\"><span>For the buyer</span><span>For the vendor</span>"
                 "<span>Date</span></p></section>\n");
}
